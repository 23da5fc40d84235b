#pragma once

#include "kube/clock.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

// Waits out an answer that has Retry-After and sends the request again, up to ten times. Two such answers
// go straight to the caller: an eviction's 429, which is the drain's to report, and a 5xx to any write,
// which may have been applied.
class RetryingTransport final : public Transport {
 public:
  RetryingTransport(Transport& inner, Clock& clock) : inner_(inner), clock_(clock) {}

  [[nodiscard]] std::unique_ptr<Call> send(Request request, ResponseHandler done) override;
  [[nodiscard]] std::unique_ptr<Call> stream(Request request,
                                             std::move_only_function<void(std::string_view)> on_data,
                                             ResponseHandler done) override;

 private:
  Transport& inner_;
  Clock& clock_;
};

}  // namespace refit::kube
