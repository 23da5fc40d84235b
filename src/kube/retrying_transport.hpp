#pragma once

#include "kube/clock.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

// Waits out an answer that has Retry-After and sends the request again, up to ten times. Two such answers
// go straight to the caller: an eviction's 429, which is the drain's to report, and a 5xx to any write,
// which may have been applied.
//
// A restarted API server forbids everything until it has read its roles, so a 403 that follows an outage is
// waited out too.
class RetryingTransport final : public Transport {
 public:
  RetryingTransport(Transport& inner, Clock& clock, Duration longest_pause = 60s)
      : inner_(inner), clock_(clock), longest_pause_(longest_pause) {}

  [[nodiscard]] std::unique_ptr<Call> send(Request request, ResponseHandler done) override;
  [[nodiscard]] std::unique_ptr<Call> stream(Request request,
                                             std::move_only_function<void(std::string_view)> on_data,
                                             ResponseHandler done) override;

 private:
  struct Attempts;

  // How long to wait before the request is sent again. Empty if the answer stands.
  [[nodiscard]] std::optional<Duration> pause_after(const Request& request, const Response& answer) const;
  void note_outage();

  Transport& inner_;
  Clock& clock_;
  Duration longest_pause_;
  std::unique_ptr<Call> recent_outage_;
};

}  // namespace refit::kube
