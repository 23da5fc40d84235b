#include "kube/retrying_transport.hpp"

#include <algorithm>

#include "kube/shared_call.hpp"

namespace refit::kube {
namespace {

constexpr int max_retries = 10;
constexpr Duration forbidden_pause = 1s;
// Longer than a caller's longest backoff, so that it covers the first request to find the server back.
constexpr Duration outage_memory = 1min;

// Admission forbids things too, as for a quota, and means it.
bool is_for_lack_of_a_role(const Response& answer) {
  return answer.status == 403 && answer.body.contains("forbidden: User ");
}

bool may_repeat(const Request& request, int status) {
  const std::string_view path = std::string_view(request.path).substr(0, request.path.find('?'));
  if (status == 429) return request.method != Method::Post || !path.ends_with("/eviction");
  return status >= 500 && request.method == Method::Get;
}

}  // namespace

struct RetryingTransport::Attempts : std::enable_shared_from_this<Attempts> {
  explicit Attempts(RetryingTransport& transport) : owner(transport) {}

  void attempt() {
    ResponseHandler answered = [this](Result<Response> answer) { on_answer(std::move(answer)); };
    const auto forward = [this](std::string_view data) { shared_from_this()->on_data(data); };
    call = on_data ? owner.inner_.stream(request, forward, std::move(answered))
                   : owner.inner_.send(request, std::move(answered));
  }

  void on_answer(Result<Response> answer) {
    const auto self = shared_from_this();
    if (!answer) owner.note_outage();
    const auto pause = answer ? owner.pause_after(request, *answer) : std::nullopt;
    if (!pause || ++retries > max_retries) return done(std::move(answer));
    call = owner.clock_.after(std::min(*pause, owner.longest_pause_), [this] { attempt(); });
  }

  void cancel() { call.reset(); }

  RetryingTransport& owner;
  Request request;
  std::move_only_function<void(std::string_view)> on_data;  // Empty for send().
  ResponseHandler done;
  int retries = 0;
  std::unique_ptr<Call> call;
};

std::optional<Duration> RetryingTransport::pause_after(const Request& request, const Response& answer) const {
  if (request.perishable) return std::nullopt;
  if (recent_outage_ && is_for_lack_of_a_role(answer)) return forbidden_pause;
  return may_repeat(request, answer.status) ? answer.retry_after : std::nullopt;
}

void RetryingTransport::note_outage() {
  recent_outage_ = clock_.after(outage_memory, [this] { recent_outage_.reset(); });
}

std::unique_ptr<Call> RetryingTransport::send(Request request, ResponseHandler done) {
  return stream(std::move(request), nullptr, std::move(done));
}

std::unique_ptr<Call> RetryingTransport::stream(Request request,
                                                std::move_only_function<void(std::string_view)> on_data,
                                                ResponseHandler done) {
  auto attempts = std::make_shared<Attempts>(*this);
  attempts->request = std::move(request);
  attempts->on_data = std::move(on_data);
  attempts->done = std::move(done);
  attempts->attempt();
  return handle_of(std::move(attempts));
}

}  // namespace refit::kube
