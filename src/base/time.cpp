#include "base/time.hpp"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/compile.h>

#include "base/text.hpp"

namespace refit {

std::string format_time(Instant time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

std::optional<Instant> parse_time(std::string_view text) {
  absl::Time time;
  if (text.empty() || !absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr))
    return std::nullopt;
  // Abseil takes any year. RFC 3339's have four digits, and with those no sum of times and durations
  // overflows.
  constexpr Instant first = std::chrono::sys_days(std::chrono::year(0) / 1 / 1);
  constexpr Instant end = std::chrono::sys_days(std::chrono::year(10'000) / 1 / 1);
  const Instant instant(Duration(absl::ToUnixMillis(time)));
  return first <= instant && instant < end ? std::optional(instant) : std::nullopt;
}

Result<Duration> parse_duration(std::string_view text) {
  absl::Duration parsed;
  // Go takes both the micro sign and the Greek letter.
  const std::string ascii =
      absl::StrReplaceAll({text.data(), text.size()}, {{"\u00b5s", "us"}, {"\u03bcs", "us"}});
  // Go's durations end at 292 years; Abseil's go on, and include "inf".
  if (!absl::ParseDuration(ascii, &parsed) || absl::AbsDuration(parsed) > absl::Nanoseconds(INT64_MAX)) {
    return invalid(R"("{}" is not a duration; write it like 90s, 1m30s or 1.5h)", shorten(text, 40));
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
