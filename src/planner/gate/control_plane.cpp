#include "planner/gate/control_plane.hpp"

#include <algorithm>
#include <bitset>

#include "model/neighbours.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::gate {
namespace {

// RKE and clusters from before Kubernetes 1.20 use the last two.
constexpr auto role_labels =
    model::spelled(model::control_plane_label, "node-role.kubernetes.io/etcd",
                   "node-role.kubernetes.io/controlplane", "node-role.kubernetes.io/master");
constexpr auto vital_components = model::spelled("kube-apiserver", "etcd");

auto roles_of(const model::Node& node) {
  std::bitset<role_labels.size()> roles;
  for (std::size_t i = 0; i < roles.size(); ++i) roles[i] = node.labels.contains(role_labels.at(i));
  return roles;
}

const model::Pod* mirror_pod_on(const planner::Cluster& cluster, std::string_view node,
                                std::string_view component) {
  for (const auto* pod : cluster.pods_on(node)) {
    if (pod->mirror && model::value_of(pod->labels, "component") == component) return pod;
  }
  return nullptr;
}

// Etcd may run elsewhere, or not as a pod. So a node must have what the others of its roles have.
std::string component_fault(const planner::Cluster& cluster, const planner::Names& members,
                            const model::Node& peer, std::string_view component) {
  if (const auto* pod = mirror_pod_on(cluster, peer.name, component)) {
    if (pod->ready() && !pod->terminating) return {};
    return fmt::format("pod {} on control-plane node {} is not ready", pod->key(), peer.name);
  }
  for (const auto& name : members) {
    if (roles_of(*cluster.nodes.get(name)) == roles_of(peer) &&
        mirror_pod_on(cluster, name, component) != nullptr)
      return fmt::format("control-plane node {} has no {} pod, though {} has", peer.name, component, name);
  }
  return {};
}

}  // namespace

bool runs_control_plane(const model::Node& node) { return roles_of(node).any(); }

std::string control_plane_fault(const planner::Cluster& cluster, const planner::Names& members,
                                std::string_view node) {
  const auto is_cordoned = [&](const std::string& name) {
    return is_cordoned_by_others(cluster, *cluster.nodes.get(name));
  };
  // Some clusters keep workloads off the control plane that way. A cordon then tells of no maintenance.
  const bool cordons_tell = !std::ranges::all_of(members, is_cordoned);
  for (const auto& name : members) {
    if (name == node) continue;
    const auto& peer = *cluster.nodes.get(name);
    const std::string_view state = !peer.ready()                       ? "not Ready"
                                   : model::is_being_removed(peer)     ? "being removed"
                                   : cordons_tell && is_cordoned(name) ? "cordoned by someone else"
                                                                       : "";
    if (!state.empty()) return fmt::format("control-plane node {} is {}", name, state);
    for (const auto component : vital_components) {
      if (auto fault = component_fault(cluster, members, peer, component); !fault.empty()) return fault;
    }
  }
  return {};
}

}  // namespace refit::gate
