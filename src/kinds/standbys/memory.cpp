#include "kinds/standbys/memory.hpp"

#include <array>

#include "base/text.hpp"

namespace refit::standbys {

void Retry::note(const Result<>& outcome, std::string_view salt, Instant now) {
  static constexpr std::array<Duration, 5> pauses{1s, 5s, 25s, 125s, 300s};
  if (outcome) {
    *this = {};
    return;
  }
  const auto& [kind, message] = outcome.error();
  const bool races = kind == ErrorKind::Conflict || kind == ErrorKind::NotFound;
  if (races && !std::exchange(raced_, true))
    return;  // The object has been read again, which may be all it takes.
  const Duration pause = pauses.at(std::min(failures_++, pauses.size() - 1));
  const auto luck = static_cast<int>(std::hash<std::string>()(fmt::format("{}{}", salt, failures_)) % 100);
  due_ = now + pause + pause * luck / 500;
  if (kind == ErrorKind::Invalid || kind == ErrorKind::Denied || failures_ >= 3)
    error_ = shorten(message, 300);
}

}  // namespace refit::standbys
