#pragma once

#include "base/host_command.hpp"

namespace refit::cli {

// Whether the command line plainly reboots its host: by itself, under sudo and the like, or in the text of
// `sh -c`. It cannot see into a script.
[[nodiscard]] bool reboots_host(const host::Argv& argv);

}  // namespace refit::cli
