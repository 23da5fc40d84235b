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

}  // namespace refit::engine
