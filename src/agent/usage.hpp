#pragma once

#include <set>
#include <string>

#include "base/result.hpp"

namespace refit::agent {

// Those of the folders that a process of the host works in, runs from, has a file open in or names in its
// arguments, or that a mount leads into or out of. They are told by their names alone, which must be rare,
// since each container has paths of its own.
[[nodiscard]] Result<std::set<std::string>> folders_in_use(const std::set<std::string>& names);

}  // namespace refit::agent
