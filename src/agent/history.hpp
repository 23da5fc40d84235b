#pragma once

#include <string>
#include <string_view>

#include "agent/files.hpp"

namespace refit::agent {

// A history file lists the versions of a package that the host has had, newest first. One that cannot be
// understood is kept as "<file>.backup" and counts as absent.

// "unknown" if there is no history.
[[nodiscard]] Result<std::string> installed_version(const Path& file);
[[nodiscard]] Result<> record_version(const Path& file, std::string_view version);

}  // namespace refit::agent
