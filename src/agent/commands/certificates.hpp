#pragma once

#include "agent/commands/attempt.hpp"

namespace refit::agent {

// That kubeadm can renew them. Tells the attempt if none is due.
[[nodiscard]] Result<> check_certificates(Attempt& attempt, const host::Renewal& renewal);
[[nodiscard]] Result<> renew_certificates(Attempt& attempt, const host::Renewal& renewal);

}  // namespace refit::agent
