#pragma once

#include "agent/commands/attempt.hpp"

// What an Operation's built-in commands do on a host.
namespace refit::agent {

// Changes nothing. The error lists every fault, so that one round mends them all.
[[nodiscard]] Result<> run_preflight(Attempt& attempt, const host::Preflight& command);

inline constexpr const char* kubelet_config = "/var/lib/kubelet/config.yaml";

[[nodiscard]] Result<> apply_upgrade(Attempt& attempt, const host::KubeadmUpgradeApply& command);
[[nodiscard]] Result<> upgrade_node(Attempt& attempt, const host::KubeadmUpgradeNode& command);

// That the image's kubelet accepts the flags of the running one, its configuration and the node's version of
// cgroups. It ends before it touches a pod.
[[nodiscard]] Result<> try_new_kubelet(Attempt& attempt);

// If the new kubelet does not stay up, the old one is put back, since nothing more could be done on the node.
[[nodiscard]] Result<> upgrade_kubelet(Attempt& attempt, const host::Installation& installation);

// Each part is healthy again before the next is touched.
[[nodiscard]] Result<> restart_control_plane(Attempt& attempt);
// An empty `version` accepts any.
[[nodiscard]] Result<> wait_for_control_plane(Attempt& attempt, const std::string& version);

// That kubeadm can renew them. Tells the attempt if none is due.
[[nodiscard]] Result<> check_certificates(Attempt& attempt, const host::Renewal& renewal);
[[nodiscard]] Result<> renew_certificates(Attempt& attempt, const host::Renewal& renewal);

// `note` is the file that names the boot in which the reboot was asked for.
[[nodiscard]] Result<bool> has_rebooted(const Path& note);
// Succeeds only in another boot than the one that ordered it, or that asked for it.
[[nodiscard]] Result<> reboot_once(Attempt& attempt, const Path& note);

}  // namespace refit::agent
