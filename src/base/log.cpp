#include "base/log.hpp"

#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json.hpp"
#include "base/text.hpp"

namespace refit::log {
namespace {

struct Output {
  Level level = Level::Off;
  Encoder encoder = Encoder::Json;
  TimeFormat time_format = TimeFormat::Rfc3339;
  spdlog::logger logger{"refit", std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

Output& output() {
  static Output instance;
  return instance;
}

json::value timestamp(TimeFormat format) {
  const absl::Time now = absl::Now();
  const auto as = [&](const char* layout) {
    return json::value(absl::FormatTime(layout, now, absl::UTCTimeZone()));
  };
  switch (format) {
    case TimeFormat::Rfc3339: return as("%Y-%m-%dT%H:%M:%SZ");
    case TimeFormat::Rfc3339Nano: return as("%Y-%m-%dT%H:%M:%E9SZ");
    case TimeFormat::Iso8601: return as("%Y-%m-%dT%H:%M:%E3SZ");
    case TimeFormat::EpochMillis: return absl::ToUnixMillis(now);
    case TimeFormat::EpochNanos: return absl::ToUnixNanos(now);
    case TimeFormat::EpochSeconds: break;
  }
  return absl::ToUnixSeconds(now);
}

}  // namespace

void configure(Level level, Encoder encoder, TimeFormat time_format) {
  output().level = level;
  output().encoder = encoder;
  output().time_format = time_format;
  output().logger.set_pattern("%v");
}

bool enabled(Level level) { return level >= output().level; }

void write(Level level, std::string_view message) {
  if (!enabled(level)) return;
  static constexpr std::array names{"debug", "info", "warn", "error"};
  const char* name = names.at(static_cast<std::size_t>(level));
  const json::value time = timestamp(output().time_format);
  const std::string text = printable(message);
  const std::string line = output().encoder == Encoder::Json
                               ? to_text(json::object{{"level", name}, {"ts", time}, {"msg", text}})
                               : fmt::format("{}\t{}\t{}", JsonView(time).scalar(), name,
                                             absl::StrReplaceAll(text, {{"\n", "\\n"}}));
  output().logger.log(spdlog::level::info, spdlog::string_view_t(line));
}

}  // namespace refit::log
