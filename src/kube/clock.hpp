#pragma once

#include <functional>
#include <memory>

#include "base/time.hpp"

namespace refit::kube {

// Owns a pending callback. Dropping it cancels the callback, and is allowed from inside that callback.
class Call {
 public:
  virtual ~Call() = default;
};

class Clock {
 public:
  virtual ~Clock() = default;

  // Wall-clock time, which can jump.
  [[nodiscard]] virtual Instant now() const = 0;

  // Calls `done` once, on the loop, never from inside after(). The delay is on a clock that does not jump.
  [[nodiscard]] virtual std::unique_ptr<Call> after(Duration delay, std::move_only_function<void()> done) = 0;
};

}  // namespace refit::kube
