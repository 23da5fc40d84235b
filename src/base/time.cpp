#include "base/time.hpp"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

namespace refit {

std::string format_time(Instant time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

std::optional<Instant> parse_time(std::string_view text) {
  absl::Time time;
  if (text.empty() || !absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr) ||
      time == absl::InfiniteFuture() || time == absl::InfinitePast()) {
    return std::nullopt;
  }
  return Instant(Duration(absl::ToUnixMillis(time)));
}

Result<Duration> parse_duration(std::string_view text) {
  absl::Duration parsed;
  const std::string ascii = absl::StrReplaceAll({text.data(), text.size()}, {{"µs", "us"}});
  // Go's durations end at 292 years; Abseil's go on, and include "inf".
  if (!absl::ParseDuration(ascii, &parsed) || absl::AbsDuration(parsed) > absl::Nanoseconds(INT64_MAX)) {
    return invalid(R"("{}" is not a duration; write it like 90s, 1m30s or 1.5h)", text);
  }
  const Duration size(
      absl::ToInt64Milliseconds(absl::Ceil(absl::AbsDuration(parsed), absl::Milliseconds(1))));
  return parsed < absl::ZeroDuration() ? -size : size;
}

std::string format_duration(Duration duration) {
  const auto seconds = std::max<std::int64_t>(0, duration / 1s);
  const auto two_units = [](std::int64_t large, char large_unit, std::int64_t small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return two_units(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  return two_units(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

}  // namespace refit
