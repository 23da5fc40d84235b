#pragma once

#include <set>
#include <string>
#include <string_view>

#include "agent/files.hpp"

namespace refit::agent {

// A history file lists the versions of a package that the host has had, newest first. One that cannot be
// understood is kept as "<file>.backup" and counts as absent.

struct HistoryEntry {
  std::string version;
  // The stage and the package's directory. A stage that is run again, perhaps because it was killed just
  // after it had written its entry, knows that entry by it.
  std::string source;
};

// The version that the host had before the stage. "unknown" if there is no history.
[[nodiscard]] Result<std::string> version_before(const Path& file, const HistoryEntry& entry);
[[nodiscard]] Result<> record_version(const Path& file, const HistoryEntry& entry);

// What a history says of the versions that have worked on the host.
struct Attempts {
  std::string latest;  // Whether or not its check has passed. Empty if there has been none.
  std::set<std::string> recorded;
};

[[nodiscard]] Result<Attempts> attempts_in(const Path& file);
// Makes `version` the latest, if another is. That stands until the next record_version().
[[nodiscard]] Result<> record_attempt(const Path& file, std::string_view version);

}  // namespace refit::agent
