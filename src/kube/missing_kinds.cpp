#include "kube/missing_kinds.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kube/resource.hpp"
#include "kube/shared_call.hpp"

namespace refit::kube {
namespace {

bool discovery_lacks(const Result<Response>& discovery, std::string_view plural) {
  const auto body = body_of(discovery);
  if (!body) return body.error().kind == ErrorKind::NotFound;
  const auto kinds = JsonView(*body)["resources"].items();
  return !kinds.empty() &&
         std::ranges::count(kinds, plural, [](JsonView each) { return each["name"].text(); }) == 0;
}

struct CheckedList : std::enable_shared_from_this<CheckedList> {
  CheckedList(Transport& sender, std::string_view list, ResponseHandler handler)
      : transport(sender), path(list), done(std::move(handler)) {}

  void on_answer(Result<Response> answer) {
    const auto self = shared_from_this();
    const auto parts = split(path, '/');  // "", "apis", the group, its version, ..., the plural.
    if (!answer || answer->status != 403 || parts.size() < 5) return done(std::move(answer));
    refusal = *std::move(answer);
    call = transport.send(get(fmt::format("/apis/{}/{}", parts[2], parts[3])),
                          [this](const Result<Response>& discovery) { on_discovery(discovery); });
  }

  void on_discovery(const Result<Response>& discovery) {
    const auto self = shared_from_this();
    const auto plural = split(path, '/').back();
    if (discovery_lacks(discovery, plural)) refusal = {404, fmt::format("it has no {}", plural)};
    done(std::move(refusal));
  }

  void cancel() { call.reset(); }

  Transport& transport;
  std::string path;  // Without its query.
  ResponseHandler done;
  Response refusal;
  std::unique_ptr<Call> call;
};

class MissingKinds final : public Transport {
 public:
  explicit MissingKinds(std::unique_ptr<Transport> inner) : inner_(std::move(inner)) {}

  std::unique_ptr<Call> send(Request request, ResponseHandler done) override {
    const auto query = request.path.find("?limit=");
    if (!request.path.starts_with("/apis/") || query == std::string::npos)
      return inner_->send(std::move(request), std::move(done));
    auto checked = std::make_shared<CheckedList>(*inner_, request.path.substr(0, query), std::move(done));
    checked->call = inner_->send(std::move(request), std::bind_front(&CheckedList::on_answer, checked.get()));
    return handle_of(std::move(checked));
  }

  std::unique_ptr<Call> stream(Request request, std::move_only_function<void(std::string_view)> on_data,
                               ResponseHandler done) override {
    return inner_->stream(std::move(request), std::move(on_data), std::move(done));
  }

 private:
  std::unique_ptr<Transport> inner_;
};

}  // namespace

std::unique_ptr<Transport> telling_missing_kinds(std::unique_ptr<Transport> inner) {
  return std::make_unique<MissingKinds>(std::move(inner));
}

}  // namespace refit::kube
