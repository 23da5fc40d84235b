#pragma once

#include <string>

#include "agent/config.hpp"

namespace refit::agent {

// Where a script's flag lies below its package's flags: "<path>_<marker>". The marker stands for the
// arguments and exit codes. It must be what Skyhook's Python agent makes of them, or scripts that one agent
// has finished would be run again by the other.
[[nodiscard]] std::string flag_name(const Script& script);

}  // namespace refit::agent
