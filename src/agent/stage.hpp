#pragma once

#include "agent/host.hpp"
#include "agent/mode.hpp"
#include "agent/settings.hpp"

namespace refit::agent {

// Runs the scripts that the package has for `mode`, and keeps the host's flags and history. When a script
// fails, the error's first line is like "step apply.sh exited 3" and the rest is the end of its output.
[[nodiscard]] Result<> run_mode(Mode mode, const Host& host, const Settings& settings);

// Finds what would make a stage fail before its first script, and changes nothing.
[[nodiscard]] Result<> validate_package(const Host& host, bool to_install);

}  // namespace refit::agent
