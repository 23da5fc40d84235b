#pragma once

#include <string>

#include "agent/commands/attempt.hpp"

namespace refit::agent {

// Each part is healthy again before the next is touched.
[[nodiscard]] Result<> restart_control_plane(Attempt& attempt);
// An empty `version` accepts any.
[[nodiscard]] Result<> wait_for_control_plane(Attempt& attempt, const std::string& version);

}  // namespace refit::agent
