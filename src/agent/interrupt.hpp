#pragma once

#include "agent/host.hpp"
#include "agent/invocation.hpp"
#include "agent/settings.hpp"

namespace refit::agent {

// Interrupts the host once for each resource ID, however often the pod is started. A reboot succeeds only in
// a later boot than the one that asked for it.
[[nodiscard]] Result<> run_interrupt(const Interrupt& interrupt, const Host& host, const Settings& settings);

}  // namespace refit::agent
