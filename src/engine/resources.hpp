#pragma once

#include "kube/resource.hpp"
#include "model/maintenance_policy.hpp"
#include "model/names.hpp"
#include "model/node_hold.hpp"

namespace refit::engine {

inline constexpr kube::Resource namespaces{"", "v1", "namespaces"};
inline constexpr kube::Resource volumes{"", "v1", "persistentvolumes"};
inline constexpr kube::Resource claims{"", "v1", "persistentvolumeclaims"};
inline constexpr kube::Resource csi_nodes{"storage.k8s.io", "v1", "csinodes"};
inline constexpr kube::Resource daemon_sets{"apps", "v1", "daemonsets"};
inline constexpr kube::Resource replica_sets{"apps", "v1", "replicasets"};
inline constexpr kube::Resource stateful_sets{"apps", "v1", "statefulsets"};
inline constexpr kube::Resource skyhooks{model::skyhook_api.group, model::skyhook_api.version,
                                         model::skyhook_api.plural};
inline constexpr kube::Resource deployment_policies{skyhooks.group, skyhooks.version,
                                                    model::deployment_policy_plural};
inline constexpr kube::Resource maintenance_policies{model::own::group, model::own::version,
                                                     model::MaintenancePolicy::plural};
inline constexpr kube::Resource node_holds{model::own::group, model::own::version, model::NodeHold::plural};

}  // namespace refit::engine
