#pragma once

#include <memory>
#include <utility>

#include "kube/clock.hpp"

namespace refit::kube {

// The handle of a `State` that has cancel(). A callback may drop the handle, so State holds a reference to
// itself while it calls out, and checks afterwards whether it was cancelled.
template <typename State>
class SharedCall final : public Call {
 public:
  explicit SharedCall(std::shared_ptr<State> state) : state_(std::move(state)) {}
  SharedCall(const SharedCall&) = delete;
  SharedCall& operator=(const SharedCall&) = delete;
  ~SharedCall() override { state_->cancel(); }

 private:
  std::shared_ptr<State> state_;
};

template <typename State>
[[nodiscard]] std::unique_ptr<Call> handle_of(std::shared_ptr<State> state) {
  return std::make_unique<SharedCall<State>>(std::move(state));
}

}  // namespace refit::kube
