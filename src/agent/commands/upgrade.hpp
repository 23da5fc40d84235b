#pragma once

#include "agent/commands/attempt.hpp"

namespace refit::agent {

inline constexpr const char* kubelet_config = "/var/lib/kubelet/config.yaml";

[[nodiscard]] Result<> apply_upgrade(Attempt& attempt, const host::KubeadmUpgradeApply& command);
[[nodiscard]] Result<> upgrade_node(Attempt& attempt, const host::KubeadmUpgradeNode& command);

}  // namespace refit::agent
