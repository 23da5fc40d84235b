#include "kube/list.hpp"

#include "kube/bulk.hpp"
#include "kube/shared_call.hpp"

namespace refit::kube {
namespace {

// A page is in memory as text and as a document, for every kind at once.
constexpr int page_size = 100;
constexpr Duration page_timeout = 70s;  // The server gives up after 60 s, and then says why.

struct PagedList : std::enable_shared_from_this<PagedList> {
  explicit PagedList(Transport& sender) : transport(sender) {}

  void request_page(std::string_view token) {
    const std::string position = token.empty() ? "" : "&continue=" + url_escape(token);
    Request request = get(query.path(fmt::format("limit={}{}", page_size, position)));
    request.timeout = page_timeout;
    call =
        transport.send(std::move(request), [this](Result<Response> answer) { on_page(std::move(answer)); });
  }

  void on_page(Result<Response> answer) {
    const auto self = shared_from_this();
    if (answer && answer->status == 410) {
      return done(fail(ErrorKind::Conflict, "the list of {} expired before its last page; try again",
                       query.resource.plural));
    }
    if (answer) answer->body = without_bulk(query.resource, answer->body);
    const auto body = body_of(answer);
    if (!body) return done(std::unexpected(body.error()));
    const JsonView page = *body;
    // Taking some other 200 answer for an empty list would make every object look deleted.
    if (!page.object().contains("items")) {
      return done(
          fail(ErrorKind::Unavailable, "the server's answer is not a list of {}", query.resource.plural));
    }
    for (const JsonView item : page["items"].array()) {
      on_item(item);
      if (!call) return;
    }
    const std::string_view token = page["metadata"]["continue"].text();
    if (token.empty()) return done(page["metadata"]["resourceVersion"].string());
    request_page(token);
  }

  void cancel() { call.reset(); }

  Transport& transport;
  Query query;
  std::move_only_function<void(JsonView)> on_item;
  std::move_only_function<void(Result<std::string>)> done;
  std::unique_ptr<Call> call;
};

}  // namespace

std::string Query::path(std::string_view parameters) const {
  std::string result = fmt::format("{}?{}", resource.collection_path(ns), parameters);
  if (!label_selector.empty()) result += "&labelSelector=" + url_escape(label_selector);
  if (!field_selector.empty()) result += "&fieldSelector=" + url_escape(field_selector);
  return result;
}

std::unique_ptr<Call> list(Transport& transport, Query query, std::move_only_function<void(JsonView)> on_item,
                           std::move_only_function<void(Result<std::string>)> done) {
  auto paged = std::make_shared<PagedList>(transport);
  paged->query = std::move(query);
  paged->on_item = std::move(on_item);
  paged->done = std::move(done);
  paged->request_page({});
  return handle_of(std::move(paged));
}

}  // namespace refit::kube
