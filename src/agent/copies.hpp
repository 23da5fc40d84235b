#pragma once

#include "agent/files.hpp"

// The copies of its packages that a Skyhook leaves on a host, one for each generation that ran a stage.
namespace refit::agent {

// Of the copies beside `current`, leaves the two latest of each package, and any that is in use. It touches
// nothing that is not named as the operator names a copy.
[[nodiscard]] Result<> prune_copies(const Path& current);

}  // namespace refit::agent
