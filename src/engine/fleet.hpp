#pragma once

#include <functional>
#include <vector>

#include "engine/cache.hpp"
#include "engine/hooks.hpp"
#include "engine/marks.hpp"
#include "planner/gate/overview.hpp"
#include "planner/node_plan.hpp"
#include "planner/standbys/report.hpp"

namespace refit::engine {

// All that the planner reads, kept up to date. An event adjusts the running counts and marks what it affects.
class Fleet {
 public:
  Fleet(model::Settings settings, kube::Clock& clock, Marks& marks);

  void start(kube::Transport& transport);
  [[nodiscard]] bool synced() const { return synced_; }

  planner::Cluster cluster;
  gate::Ledger ledger;
  Hooks hooks{cluster, ledger};
  packages::Rollouts rollouts;
  daemonsets::Rollouts daemon_rollouts;
  holds::Answers hold_answers;
  standbys::Reports volume_reports;
  planner::ByName<gate::Wait> refusals;       // By node: what the gate would tell a new holder.
  planner::ByName<std::string> write_errors;  // By node: why the server refuses to store its plan.
  gate::Timings timings;

  // Hears of a budget that has come to allow an eviction.
  std::function<void()> on_budget_opened;
  // Hears that a node is gone, or is another one, or has been uncordoned.
  std::function<void(const std::string&)> on_node_reset;

  [[nodiscard]] Cache& cache(const kube::Resource& resource);

  // Takes in what a pass found out.
  void file(const model::Node& node, planner::NodePlan& plan);
  void file_volume(const std::string& claim, const std::optional<standbys::Report>& report);
  void file_queues(const std::string& rollout, std::vector<gate::Queue> queues);
  // Draws the rollouts' conclusions from complete reports. It may ask for a new survey.
  void conclude();

  // Counts a hold as granted for as long as the patch that grants it could still be stored.
  void expect_grant(const model::Node& intended);
  void withdraw_grant(const std::string& node);

  // Everything that waits at the gate.
  [[nodiscard]] std::vector<gate::Queue> queues() const;
  // The server has no NodeWright of this deleted Skyhook's name.
  void rule_out_successor(const std::string& skyhook, std::string_view uid);

 private:
  template <typename AnyStore, typename Object>
  void watch(kube::Query query, AnyStore& store, void (Fleet::*on_change)(const Object*, const Object*));
  void begin_if_listed();

  template <typename Object>
  void room_changed(const Object* /*before*/, const Object* /*after*/) {
    reconsider_misfits();
  }
  template <typename Object>
  void sharing_changed(const Object* /*before*/, const Object* /*after*/) {
    mark_all_volumes();
  }
  void node_changed(const model::Node* before, const model::Node* after);
  void pod_changed(const model::Pod* before, const model::Pod* after);
  void job_changed(const model::Job* before, const model::Job* after);
  void workload_job_changed(const model::WorkloadJob* before, const model::WorkloadJob* after);
  void config_map_changed(const model::ConfigMap* before, const model::ConfigMap* after);
  void budget_changed(const model::DisruptionBudget* before, const model::DisruptionBudget* after);
  void daemon_set_changed(const model::DaemonSet* before, const model::DaemonSet* after);
  void revision_changed(const model::ControllerRevision* before, const model::ControllerRevision* after);
  void device_claim_changed(const model::ResourceClaim* before, const model::ResourceClaim* after);
  void daemon_rollout_changed(const model::DaemonSetRollout* before, const model::DaemonSetRollout* after);
  void workload_changed(const model::Workload* before, const model::Workload* after);
  void skyhook_changed(const model::Skyhook* before, const model::Skyhook* after);
  void deployment_policy_changed(const model::DeploymentPolicy* before, const model::DeploymentPolicy* after);
  void maintenance_policy_changed(const model::MaintenancePolicy* before,
                                  const model::MaintenancePolicy* after);
  void node_hold_changed(const model::NodeHold* before, const model::NodeHold* after);
  void operation_changed(const model::Operation* before, const model::Operation* after);
  void task_group_changed(const model::RuntimeTaskGroup* before, const model::RuntimeTaskGroup* after);
  void task_changed(const model::RuntimeTask* before, const model::RuntimeTask* after);
  void kubeadm_config_changed(const model::KubeadmConfig* before, const model::KubeadmConfig* after);
  void standby_volume_changed(const model::StandbyVolume* before, const model::StandbyVolume* after);
  void attachment_changed(const model::Attachment* before, const model::Attachment* after);
  void claim_changed(const model::PersistentVolumeClaim* before, const model::PersistentVolumeClaim* after);
  void disk_changed(const model::PersistentVolume* before, const model::PersistentVolume* after);
  void csi_node_changed(const model::CsiNode* before, const model::CsiNode* after);

  void enter(const model::Node& node);
  void strike(const std::string& node);
  void reopen_ledger();
  void rebuild(const std::string& skyhook);
  void resolve_daemon_rollouts();
  [[nodiscard]] const model::Node* grant_on(const std::string& node) const;
  void survey_all();
  void mark_waiting_holds();
  void mark_rollouts();
  void mark_operations();
  void mark_daemon_rollouts();
  void mark_unreleased_nodes();
  void mark_nodes_of(const planner::ByName<const model::RuntimeTask*>& tasks);
  void mark_policies();
  void mark_volume(const std::string& claim);
  void mark_volumes_on(const std::string& node);
  void mark_all_volumes();
  void release_request_changed(bool exists);
  void reconsider_volumes();
  void gate_changed();
  void reconsider_misfits();

  kube::Clock& clock_;
  Marks& marks_;
  std::vector<std::unique_ptr<Cache>> caches_;
  bool synced_ = false;
  std::unique_ptr<kube::Call> misfit_timer_;
  std::unique_ptr<kube::Call> volume_timer_;
  std::unique_ptr<kube::Call> winding_up_timer_;

  planner::ByName<model::Node> grants_;  // Each has the version that its patch is conditional on.
  planner::Names waiting_for_fleet_;
  planner::Names waiting_for_workloads_;
  planner::ByName<gate::Wait> node_waits_;
  planner::ByName<std::vector<gate::Queue>> rollout_queues_;
};

}  // namespace refit::engine
