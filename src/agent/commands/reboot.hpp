#pragma once

#include "agent/commands/attempt.hpp"

namespace refit::agent {

// `note` is the file that names the boot in which the reboot was asked for.
[[nodiscard]] Result<bool> has_rebooted(const Path& note);
// Succeeds only in a later boot than the one that asked.
[[nodiscard]] Result<> reboot_once(Attempt& attempt, const Path& note);

}  // namespace refit::agent
