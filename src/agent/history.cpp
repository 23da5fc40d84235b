#include "agent/history.hpp"

#include <absl/time/clock.h>

#include "agent/output.hpp"
#include "base/file.hpp"
#include "base/json.hpp"

namespace refit::agent {
namespace {

Result<json::object> load_history(const Path& file) {
  constexpr std::size_t max_bytes = 16 << 20;
  if (TRY(is_present(file))) {
    const std::string text = TRY(read_file(file, max_bytes));
    const json::value stored = parse_json(text).value_or(json::value());
    const JsonView history(stored);
    if (history["current-version"].value().is_string() && history["history"].value().is_array()) {
      return history.object();
    }
    warn(fmt::format("{0} is not a history of versions; it is now {0}.backup", file.string()));
    TRY(rename_file(file, file.string() + ".backup"));
  }
  return json::object{{"current-version", "unknown"}, {"history", json::array()}};
}

}  // namespace

Result<std::string> installed_version(const Path& file) {
  const json::object history = TRY(load_history(file));
  return JsonView(history.at("current-version")).string();
}

Result<> record_version(const Path& file, std::string_view version) {
  json::object history = TRY(load_history(file));
  const std::string now = absl::FormatTime("%Y-%m-%dT%H:%M:%E6S%Ez", absl::Now(), absl::UTCTimeZone());
  history["current-version"] = version;
  json::array& entries = history["history"].get_array();
  entries.insert(entries.begin(), json::object{{"version", version}, {"time", now}});
  return write_file(file, to_text(history));
}

}  // namespace refit::agent
