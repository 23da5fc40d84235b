#include "engine/retries.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace refit::engine {
namespace {

constexpr Duration longest_backoff = 30s;

}  // namespace

void Retries::note(const Result<>& outcome, Instant now) {
  if (outcome) {
    *this = {};
    return;
  }
  const auto kind = outcome.error().kind;
  const bool refused = kind == ErrorKind::Invalid || kind == ErrorKind::Denied;
  const bool raced = kind == ErrorKind::Conflict || kind == ErrorKind::NotFound;
  const Duration first = raced ? 10ms : 250ms;
  retry_at_ =
      now +
      (raced && failures_ == 0 ? 0ms : std::min(first * (1 << std::min(failures_, 12)), longest_backoff));
  ++failures_;
  if (refused || failures_ >= (raced ? 10 : 5)) error_ = shorten(outcome.error().message, 800);
}

void Alarm::set(kube::Clock& clock, std::optional<Instant> time, WorkQueue& queue, const std::string& name) {
  // The wall clock can jump, so a distant time is approached in steps.
  constexpr Duration longest_sleep = 1h;
  call_ = time ? clock.after(std::clamp(*time - clock.now(), Duration(1), longest_sleep),
                             [&queue, name] { queue.mark(name); })
               : nullptr;
}

}  // namespace refit::engine
