#pragma once

#include "agent/commands/attempt.hpp"

namespace refit::agent {

// `note` is the file that names the boot in which the reboot was asked for.
[[nodiscard]] Result<bool> has_rebooted(const Path& note);
// Succeeds only in another boot than the one that ordered it, or that asked for it.
[[nodiscard]] Result<> reboot_once(Attempt& attempt, const Path& note);

}  // namespace refit::agent
