#pragma once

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

}  // namespace refit::agent
