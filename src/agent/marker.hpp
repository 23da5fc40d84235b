#pragma once

#include <string>

#include "agent/config.hpp"

namespace refit::agent {

// Where a step's flag lies below its package's flags: "<path>_<marker>". The marker stands for the arguments
// and exit codes. It must be what Skyhook's Python agent makes of them, or steps that one agent has finished
// would be run again by the other.
[[nodiscard]] std::string flag_name(const Step& step);

}  // namespace refit::agent
