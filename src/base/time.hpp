#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace refit {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::sys_time<Duration>;

// RFC 3339 in UTC, in whole seconds, as Kubernetes writes its times.
[[nodiscard]] std::string format_time(Instant time);
[[nodiscard]] std::optional<Instant> parse_time(std::string_view text);

// Go's syntax: "1h30m", "1.5h", "300ms", "0". Parts of a millisecond round away from zero.
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);
// For people, cut to the two largest units: "45s", "3m20s", "2h5m", "3d4h".
[[nodiscard]] std::string format_duration(Duration duration);

// Lowers `time` to `candidate`, or sets it if it is empty.
inline void keep_earliest(std::optional<Instant>& time, std::optional<Instant> candidate) {
  if (candidate && (!time || *candidate < *time)) time = candidate;
}

}  // namespace refit
