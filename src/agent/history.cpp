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

// As it was before the stage first wrote `entry`.
Result<json::object> history_without(const Path& file, const HistoryEntry& entry) {
  json::object history = TRY(load_history(file));
  json::array& entries = history["history"].get_array();
  const JsonView newest = entries.empty() ? JsonView() : entries.front();
  if (newest["source"].text() != entry.source || newest["version"].text() != entry.version) return history;
  entries.erase(entries.begin());
  history["current-version"] = entries.empty() ? "unknown" : JsonView(entries.front())["version"].string();
  return history;
}

}  // namespace

Result<std::string> version_before(const Path& file, const HistoryEntry& entry) {
  const json::object history = TRY(history_without(file, entry));
  return JsonView(history.at("current-version")).string();
}

Result<> record_version(const Path& file, const HistoryEntry& entry) {
  json::object history = TRY(history_without(file, entry));
  const std::string now = absl::FormatTime("%Y-%m-%dT%H:%M:%E6S%Ez", absl::Now(), absl::UTCTimeZone());
  history["current-version"] = entry.version;
  json::array& entries = history["history"].get_array();
  entries.insert(entries.begin(),
                 json::object{{"version", entry.version}, {"time", now}, {"source", entry.source}});
  return write_file(file, to_text(history));
}

}  // namespace refit::agent
