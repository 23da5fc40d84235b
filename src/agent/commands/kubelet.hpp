#pragma once

#include "agent/commands/attempt.hpp"

// Replacing the kubelet, without which nothing more could be done on the node.
namespace refit::agent {

// That the image's kubelet accepts the flags of the running one, its configuration and the node's version of
// cgroups. It ends before it touches a pod.
[[nodiscard]] Result<> try_new_kubelet(Attempt& attempt);

// If the new kubelet does not stay up, the old one is put back, and the command fails.
[[nodiscard]] Result<> upgrade_kubelet(Attempt& attempt, const host::Installation& installation);

}  // namespace refit::agent
