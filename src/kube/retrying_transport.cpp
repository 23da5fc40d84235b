#include "kube/retrying_transport.hpp"

#include <algorithm>

#include "kube/shared_call.hpp"

namespace refit::kube {
namespace {

constexpr int max_retries = 10;
constexpr Duration max_retry_pause = 60s;

bool may_repeat(const Request& request, int status) {
  const std::string_view path = std::string_view(request.path).substr(0, request.path.find('?'));
  if (status == 429) return request.method != Method::Post || !path.ends_with("/eviction");
  return status >= 500 && request.method == Method::Get;
}

struct Attempts : std::enable_shared_from_this<Attempts> {
  Attempts(Transport& sender, Clock& timers) : inner(sender), clock(timers) {}

  void attempt() {
    ResponseHandler answered = [this](Result<Response> answer) { on_answer(std::move(answer)); };
    const auto forward = [this](std::string_view data) { shared_from_this()->on_data(data); };
    call = on_data ? inner.stream(request, forward, std::move(answered))
                   : inner.send(request, std::move(answered));
  }

  void on_answer(Result<Response> answer) {
    const auto self = shared_from_this();
    if (!answer || !answer->retry_after || !may_repeat(request, answer->status) || ++retries > max_retries) {
      return done(std::move(answer));
    }
    call = clock.after(std::min(*answer->retry_after, max_retry_pause), [this] { attempt(); });
  }

  void cancel() { call.reset(); }

  Transport& inner;
  Clock& clock;
  Request request;
  std::move_only_function<void(std::string_view)> on_data;  // Empty for send().
  ResponseHandler done;
  int retries = 0;
  std::unique_ptr<Call> call;
};

}  // namespace

std::unique_ptr<Call> RetryingTransport::send(Request request, ResponseHandler done) {
  return stream(std::move(request), nullptr, std::move(done));
}

std::unique_ptr<Call> RetryingTransport::stream(Request request,
                                                std::move_only_function<void(std::string_view)> on_data,
                                                ResponseHandler done) {
  auto attempts = std::make_shared<Attempts>(inner_, clock_);
  attempts->request = std::move(request);
  attempts->on_data = std::move(on_data);
  attempts->done = std::move(done);
  attempts->attempt();
  return handle_of(std::move(attempts));
}

}  // namespace refit::kube
