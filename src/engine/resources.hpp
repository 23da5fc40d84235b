#pragma once

#include "kube/list.hpp"
#include "model/daemon_set.hpp"
#include "model/daemon_set_rollout.hpp"
#include "model/maintenance_policy.hpp"
#include "model/names.hpp"
#include "model/node_hold.hpp"
#include "model/runtime_task.hpp"
#include "model/standby_volume.hpp"

namespace refit::engine {

[[nodiscard]] constexpr kube::Resource objects_of(const model::Api& api) {
  return {api.group, api.version, api.plural};
}

[[nodiscard]] constexpr kube::Resource policies_of(const model::Api& api) {
  return {api.group, api.version, model::deployment_policy_plural};
}

inline constexpr auto skyhooks = objects_of(model::skyhook_api);
inline constexpr auto nodewrights = objects_of(model::nodewright_api);
inline constexpr auto deployment_policies = policies_of(model::skyhook_api);
inline constexpr auto nodewright_policies = policies_of(model::nodewright_api);

[[nodiscard]] constexpr kube::Resource own_resource(std::string_view plural) {
  return {model::own::group, model::own::version, plural};
}

inline constexpr auto maintenance_policies = own_resource(model::MaintenancePolicy::plural);
inline constexpr auto node_holds = own_resource(model::NodeHold::plural);
inline constexpr auto operation_objects = own_resource(model::Operation::plural);
inline constexpr auto task_groups = own_resource(model::RuntimeTaskGroup::plural);
inline constexpr auto runtime_tasks = own_resource(model::RuntimeTask::plural);
inline constexpr auto daemon_set_rollouts = own_resource(model::DaemonSetRollout::plural);
inline constexpr auto standby_volumes = own_resource(model::StandbyVolume::plural);

// As a plan names it.
[[nodiscard]] constexpr kube::Resource resource_called(std::string_view plural) {
  for (const auto& each : {kube::pods, kube::config_maps, kube::jobs, skyhooks, nodewrights}) {
    if (each.plural == plural) return each;
  }
  return own_resource(plural);
}

// Those of StatefulSets lack the label.
[[nodiscard]] inline kube::Query daemon_set_revisions_query() {
  return {.resource = kube::revisions, .label_selector = std::string(model::revision_hash_label)};
}

[[nodiscard]] inline kube::Query workload_jobs_query(std::string_view own_namespace) {
  return {.resource = kube::jobs, .field_selector = fmt::format("metadata.namespace!={}", own_namespace)};
}

// The one ConfigMap that is read outside the operator's namespace.
[[nodiscard]] inline kube::Query kubeadm_config_query() {
  return {.resource = kube::config_maps,
          .ns = std::string(model::KubeadmConfig::home),
          .field_selector = fmt::format("metadata.name={}", model::KubeadmConfig::config_map)};
}

}  // namespace refit::engine
