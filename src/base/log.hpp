#pragma once

#include <fmt/core.h>

#include <string_view>

namespace refit::log {

enum class Level { Debug, Info, Warn, Error, Off };
enum class Encoder { Json, Console };
enum class TimeFormat { Rfc3339, Rfc3339Nano, Iso8601, EpochMillis, EpochNanos, EpochSeconds };

// One line a record, on standard error. Until this is called, nothing is logged.
void configure(Level level, Encoder encoder, TimeFormat time_format);
[[nodiscard]] bool enabled(Level level);
void write(Level level, std::string_view message);

template <Level level, typename... Args>
void at(fmt::format_string<Args...> text, Args&&... args) {
  if (enabled(level)) write(level, fmt::format(text, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> text, Args&&... args) {
  at<Level::Info>(text, std::forward<Args>(args)...);
}

template <typename... Args>
void warn(fmt::format_string<Args...> text, Args&&... args) {
  at<Level::Warn>(text, std::forward<Args>(args)...);
}

template <typename... Args>
void error(fmt::format_string<Args...> text, Args&&... args) {
  at<Level::Error>(text, std::forward<Args>(args)...);
}

}  // namespace refit::log
