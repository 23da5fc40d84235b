#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "kube/clock.hpp"

namespace refit::sim {

// Time that moves only when told to. Callbacks due at one instant run in the order they were asked for.
class VirtualClock : public kube::Clock {
 public:
  using Callback = std::move_only_function<void()>;

  explicit VirtualClock(Instant start = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1))
      : start_(start) {}

  [[nodiscard]] Instant now() const override { return start_ + elapsed_; }
  [[nodiscard]] std::unique_ptr<kube::Call> after(Duration delay, Callback done) override;
  // Like after(), for a callback that nobody will cancel.
  void schedule(Duration delay, Callback done) { add(delay, std::move(done)); }

  // Moves the wall clock alone, as an administrator or NTP would.
  void jump(Duration by) { start_ += by; }
  // Time since the start, which never jumps. The limits below are on this scale.
  [[nodiscard]] Duration elapsed() const { return elapsed_; }

  // Runs the next callback. If none is due by `limit`, moves to the limit and returns false.
  bool step(Duration limit);
  void run_until(Duration limit);

 private:
  class Timer;
  using Slot = std::pair<Duration, std::uint64_t>;
  using Agenda = std::map<Slot, Callback>;

  Slot add(Duration delay, Callback done);

  Instant start_;
  Duration elapsed_{};
  std::uint64_t sequence_ = 0;
  std::shared_ptr<Agenda> agenda_ = std::make_shared<Agenda>();  // Shared, as a timer may outlive the clock.
};

}  // namespace refit::sim
