#pragma once

#include "agent/commands/attempt.hpp"

namespace refit::agent {

// Changes nothing. The error lists every fault, so that one round mends them all.
[[nodiscard]] Result<> run_preflight(Attempt& attempt, const host::Preflight& command);

}  // namespace refit::agent
