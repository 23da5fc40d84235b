#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/config_map.hpp"
#include "model/daemon_set.hpp"
#include "model/daemon_set_rollout.hpp"
#include "model/disruption_budget.hpp"
#include "model/maintenance_policy.hpp"
#include "model/namespace.hpp"
#include "model/node.hpp"
#include "model/node_hold.hpp"
#include "model/pod.hpp"
#include "model/resource_claim.hpp"
#include "model/runtime_task.hpp"
#include "model/settings.hpp"
#include "model/skyhook.hpp"
#include "model/storage.hpp"
#include "model/workloads.hpp"
#include "planner/placement/census.hpp"
#include "planner/store.hpp"

namespace refit::planner {

// The tasks of one RuntimeTaskGroup, by name.
struct GroupTasks {
  ByName<const model::RuntimeTask*> all;
  ByName<const model::RuntimeTask*> active;
  std::int64_t failed = 0;
};

// What is known of the cluster. The engine keeps it; the planner only reads.
class Cluster {
 public:
  model::Settings settings;
  Store<model::Node> nodes;
  LargeStore<model::Pod> pods;
  Store<model::ConfigMap> config_maps;
  Store<model::DisruptionBudget> disruption_budgets;
  Store<model::DaemonSet> daemon_sets;
  Store<model::ControllerRevision> revisions;
  Store<model::Workload> replica_sets;
  Store<model::Workload> stateful_sets;
  Store<model::Skyhook> skyhooks;
  Store<model::DeploymentPolicy> deployment_policies;
  Store<model::MaintenancePolicy> maintenance_policies;
  Store<model::NodeHold> node_holds;
  Store<model::Operation> operations;
  Store<model::RuntimeTaskGroup> task_groups;
  Store<model::RuntimeTask> tasks;
  Store<model::DaemonSetRollout> daemon_set_rollouts;
  Store<model::KubeadmConfig> kubeadm_config;
  Store<model::Namespace> namespaces;
  Store<model::PersistentVolume> volumes;
  LargeStore<model::PersistentVolumeClaim> claims;
  Store<model::ResourceClaim> device_claims;
  Store<model::CsiNode> csi_nodes;

  // In order of name. Pods that await the scheduler are on the node "".
  [[nodiscard]] const std::vector<const model::Pod*>& pods_on(std::string_view node) const;
  // How many of a controller's pods are ready and not terminating.
  [[nodiscard]] std::int64_t ready_pods_of(std::string_view controller_uid) const;
  [[nodiscard]] const model::Workload* workload(std::string_view uid) const;
  // In order of name.
  [[nodiscard]] const std::vector<const model::RuntimeTask*>& tasks_on(std::string_view node) const;
  [[nodiscard]] const GroupTasks& tasks_of(std::string_view group_uid) const;
  // Null if it is gone, or is being deleted.
  [[nodiscard]] const model::RuntimeTaskGroup* owner_of(const model::RuntimeTask& task) const;
  [[nodiscard]] const model::Operation* owner_of(const model::RuntimeTaskGroup& group) const;
  // A ConfigMap in the operator's namespace.
  [[nodiscard]] const model::ConfigMap* config_map(std::string_view name) const;
  [[nodiscard]] const placement::Census& census() const { return census_; }

  // For a cluster that no engine keeps: these change one of its stores, and the indexes with it.
  template <typename AnyStore>
  void put(AnyStore& store, typename AnyStore::Object object) {
    const auto after = std::make_shared<const typename AnyStore::Object>(std::move(object));
    const auto before = store.replace(after->key(), after);
    if constexpr (requires { reindex(before.get(), after.get()); }) reindex(before.get(), after.get());
  }

  template <typename AnyStore>
  void erase(AnyStore& store, const std::string& key) {
    const auto before = store.replace(key, nullptr);
    if constexpr (requires { reindex(before.get(), nullptr); }) reindex(before.get(), nullptr);
  }

  // Keep the indexes in step with the stores. Either side may be null.
  void reindex(const model::Pod* before, const model::Pod* after);
  void reindex(const model::Workload* before, const model::Workload* after);
  void reindex(const model::RuntimeTask* before, const model::RuntimeTask* after);

 private:
  ByName<std::vector<const model::Pod*>> pods_by_node_;
  ByName<std::int64_t> ready_pods_;
  ByName<const model::Workload*> workloads_by_uid_;
  ByName<std::vector<const model::RuntimeTask*>> tasks_by_node_;
  ByName<GroupTasks> tasks_by_group_;
  placement::Census census_;
};

}  // namespace refit::planner
