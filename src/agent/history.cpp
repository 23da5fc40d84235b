#include "agent/history.hpp"

#include <absl/time/clock.h>

#include "agent/output.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/version.hpp"

namespace refit::agent {
namespace {

constexpr std::string_view attempt_key = "attempted-version";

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

std::string latest_in(JsonView history) {
  const JsonView latest = history[attempt_key] ? history[attempt_key] : history["current-version"];
  return Version::parse(latest.text()) ? latest.string() : "";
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
  history.erase(attempt_key);
  json::array& entries = history["history"].get_array();
  entries.insert(entries.begin(),
                 json::object{{"version", entry.version}, {"time", now}, {"source", entry.source}});
  return write_file(file, to_text(history));
}

Result<Attempts> attempts_in(const Path& file) {
  const json::value stored = TRY(load_history(file));
  const JsonView history(stored);
  Attempts attempts{latest_in(history)};
  for (const JsonView entry : history["history"].items()) attempts.recorded.insert(entry["version"].string());
  return attempts;
}

Result<> record_attempt(const Path& file, std::string_view version) {
  json::value history = TRY(load_history(file));
  if (const std::string latest = latest_in(history); latest.empty() || latest == version) return {};
  history.get_object()[attempt_key] = version;
  return write_file(file, to_text(history));
}

}  // namespace refit::agent
