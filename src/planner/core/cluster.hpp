#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/attachment.hpp"
#include "model/config_map.hpp"
#include "model/daemon_set.hpp"
#include "model/disruption_budget.hpp"
#include "model/job.hpp"
#include "model/maintenance_policy.hpp"
#include "model/namespace.hpp"
#include "model/node.hpp"
#include "model/pod.hpp"
#include "model/resource_claim.hpp"
#include "model/settings.hpp"
#include "model/storage.hpp"
#include "model/workloads.hpp"
#include "planner/core/layout.hpp"
#include "planner/core/pod_index.hpp"
#include "planner/core/store.hpp"
#include "planner/core/work_kind.hpp"

namespace refit::planner {

// Kubernetes' own objects, and the gate's policies. The engine keeps it; the planner only reads.
// A kind of work keeps its own objects itself.
class Cluster {
 public:
  explicit Cluster(model::Settings its_settings = {}) : settings(std::move(its_settings)) {}

  model::Settings settings;
  std::vector<const WorkKind*> kinds;
  Store<model::Node> nodes;
  LargeStore<model::Pod> pods;
  Store<model::ConfigMap> config_maps;
  Store<model::DisruptionBudget> disruption_budgets;
  Store<model::DaemonSet> daemon_sets;
  Store<model::ControllerRevision> revisions;
  Store<model::Workload> replica_sets;
  Store<model::Workload> stateful_sets;
  LargeStore<model::WorkloadJob> workload_jobs;  // Those outside the operator's namespace.
  Store<model::Job> jobs;
  Store<model::MaintenancePolicy> maintenance_policies;
  Store<model::KubeadmConfig> kubeadm_config;
  Store<model::Namespace> namespaces;
  Store<model::PersistentVolume> volumes;
  LargeStore<model::PersistentVolumeClaim> claims;
  Store<model::ResourceClaim> device_claims;
  Store<model::CsiNode> csi_nodes;
  // These, and the indexes of volumes, are empty unless standby volumes are enabled.
  Store<model::Attachment> attachments;
  Store<model::StorageClass> storage_classes;
  Store<model::CsiDriver> csi_drivers;

  // Whether it is a pod of Refit's own that runs a step or a probe. One that only has the labels is not.
  [[nodiscard]] bool is_step(const model::Pod& pod) const;
  [[nodiscard]] bool works_by_hand(const model::HolderId& holder) const {
    return std::ranges::any_of(kinds, [&](const WorkKind* kind) { return kind->works_by_hand(holder); });
  }

  // In order of name. Pods that await the scheduler are on the node "".
  [[nodiscard]] const std::vector<const model::Pod*>& pods_on(std::string_view node) const {
    return pods_by_node_.at(node);
  }
  // Those that have a step.
  [[nodiscard]] const auto& jobs_on(std::string_view node) const { return jobs_by_node_.at(node); }
  // How many of a controller's pods are ready and not terminating.
  [[nodiscard]] std::int64_t ready_pods_of(std::string_view controller_uid) const;
  [[nodiscard]] const model::Workload* workload(std::string_view uid) const;
  // A ConfigMap in the operator's namespace.
  [[nodiscard]] const model::ConfigMap* config_map(std::string_view name) const;
  // Null unless the claim is bound.
  [[nodiscard]] const model::PersistentVolume* volume_of(std::string_view claim) const;
  // The unfinished pods that name the claim.
  [[nodiscard]] const auto& users_of(std::string_view claim) const { return pods_by_claim_.at(claim); }
  [[nodiscard]] const auto& attachments_on(std::string_view node) const {
    return attachments_by_node_.at(node);
  }
  [[nodiscard]] const auto& attachments_of(std::string_view volume) const {
    return attachments_by_volume_.at(volume);
  }
  // Those that Refit made, which outlast the claim if its finalizer is removed by hand.
  [[nodiscard]] const auto& attachments_for(std::string_view claim) const {
    return attachments_by_claim_.at(claim);
  }
  [[nodiscard]] const PodIndex& pod_index() const { return pod_index_; }
  [[nodiscard]] const Layout& layout() const;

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

  // Keep the indexes in sync with the stores. Either side may be null.
  void reindex(const model::Node* before, const model::Node* after);
  void reindex(const model::Pod* before, const model::Pod* after);
  void reindex(const model::Workload* before, const model::Workload* after);
  void reindex(const model::Attachment* before, const model::Attachment* after);
  void reindex(const model::Job* before, const model::Job* after);

 private:
  void count(const model::Pod& pod, int sign);

  Index<model::Pod> pods_by_node_;
  Index<model::Pod> pods_by_claim_;
  Index<model::Job> jobs_by_node_;
  Index<model::Attachment> attachments_by_node_;
  Index<model::Attachment> attachments_by_volume_;
  Index<model::Attachment> attachments_by_claim_;
  Lookup<std::int64_t> ready_pods_;
  Lookup<const model::Workload*> workloads_by_uid_;
  PodIndex pod_index_;
  mutable std::unique_ptr<Layout> layout_;  // Null until it is needed.
};

}  // namespace refit::planner
