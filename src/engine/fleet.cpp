#include "engine/fleet.hpp"

#include <algorithm>

#include "base/sets.hpp"
#include "engine/resources.hpp"
#include "planner/packages/succession.hpp"

namespace refit::engine {
namespace {

template <typename Object>
const Object& either(const Object* before, const Object* after) {
  return after != nullptr ? *after : *before;
}

bool same_spec(const model::Meta* before, const model::Meta* after) {
  return before != nullptr && after != nullptr && before->uid == after->uid &&
         before->generation == after->generation;
}

// Returns whether that is a change.
template <typename Value>
bool replace_entry(planner::ByName<Value>& entries, const std::string& node,
                   const std::optional<Value>& value) {
  const auto had = entries.extract(node);
  if (value) entries.emplace(node, *value);
  return had ? value != had.mapped() : value.has_value();
}

}  // namespace

template <typename AnyStore, typename Object>
void Fleet::watch(kube::Query query, AnyStore& store,
                  void (Fleet::*on_change)(const Object*, const Object*)) {
  caches_.push_back(std::make_unique<CacheOf<AnyStore>>(
      std::move(query), store, [this, on_change](const Object* before, const Object* after) {
        if constexpr (requires { cluster.reindex(before, after); }) cluster.reindex(before, after);
        if (synced_) (this->*on_change)(before, after);
      }));
}

Fleet::Fleet(model::Settings settings, kube::Clock& clock, Marks& marks) : clock_(clock), marks_(marks) {
  cluster.settings = std::move(settings);
  cluster.kinds = {&hooks};
  watch({kube::nodes}, cluster.nodes, &Fleet::node_changed);
  watch({kube::pods}, cluster.pods, &Fleet::pod_changed);
  watch({kube::config_maps, cluster.settings.ns}, cluster.config_maps, &Fleet::config_map_changed);
  watch({kube::disruption_budgets}, cluster.disruption_budgets, &Fleet::budget_changed);
  watch({kube::daemon_sets}, cluster.daemon_sets, &Fleet::daemon_set_changed);
  watch(daemon_set_revisions_query(), cluster.revisions, &Fleet::revision_changed);
  watch({kube::device_claims}, cluster.device_claims, &Fleet::device_claim_changed);
  watch({kube::replica_sets}, cluster.replica_sets, &Fleet::workload_changed);
  watch({kube::stateful_sets}, cluster.stateful_sets, &Fleet::workload_changed);
  watch({kube::namespaces}, cluster.namespaces, &Fleet::room_changed<model::Namespace>);
  watch({kube::volumes}, cluster.volumes, &Fleet::disk_changed);
  watch({kube::claims}, cluster.claims, &Fleet::claim_changed);
  watch({kube::csi_nodes}, cluster.csi_nodes, &Fleet::csi_node_changed);
  watch({skyhooks}, cluster.skyhooks, &Fleet::skyhook_changed);
  watch({nodewrights}, cluster.nodewrights, &Fleet::skyhook_changed);
  watch({deployment_policies}, cluster.skyhook_policies, &Fleet::deployment_policy_changed);
  watch({nodewright_policies}, cluster.nodewright_policies, &Fleet::deployment_policy_changed);
  watch({kube::jobs, cluster.settings.ns}, cluster.jobs, &Fleet::job_changed);
  watch({maintenance_policies}, cluster.maintenance_policies, &Fleet::maintenance_policy_changed);
  watch({node_holds}, cluster.node_holds, &Fleet::node_hold_changed);
  watch({operation_objects}, cluster.operations, &Fleet::operation_changed);
  watch({task_groups}, cluster.task_groups, &Fleet::task_group_changed);
  watch({runtime_tasks}, cluster.tasks, &Fleet::task_changed);
  watch({daemon_set_rollouts}, cluster.daemon_set_rollouts, &Fleet::daemon_rollout_changed);
  // After the other ConfigMaps and Jobs, as cache() finds the first of a kind.
  watch(workload_jobs_query(cluster.settings.ns), cluster.workload_jobs, &Fleet::workload_job_changed);
  watch(kubeadm_config_query(), cluster.kubeadm_config, &Fleet::kubeadm_config_changed);
  if (!cluster.settings.standby_volumes) return;
  watch({standby_volumes}, cluster.standby_volumes, &Fleet::standby_volume_changed);
  watch({kube::attachments}, cluster.attachments, &Fleet::attachment_changed);
  watch({kube::storage_classes}, cluster.storage_classes, &Fleet::sharing_changed<model::StorageClass>);
  watch({kube::csi_drivers}, cluster.csi_drivers, &Fleet::sharing_changed<model::CsiDriver>);
}

void Fleet::start(kube::Transport& transport) {
  for (const auto& cache : caches_) cache->start(transport, clock_, [this] { begin_if_listed(); });
}

Cache& Fleet::cache(const kube::Resource& resource) {
  return **std::ranges::find(caches_, resource, &Cache::resource);
}

void Fleet::begin_if_listed() {
  if (synced_ || !std::ranges::all_of(caches_, &Cache::listed)) return;
  synced_ = true;
  reopen_ledger();
  for (const auto* store : {&cluster.skyhooks, &cluster.nodewrights}) {
    for (const auto& item : *store) rebuild(item.first);
  }
  // No event will tell of a node that went before now.
  for (const auto& [key, job] : cluster.jobs) {
    if (job->package) job_changed(nullptr, job.get());
  }
  resolve_daemon_rollouts();
  for (const auto& [name, hold] : cluster.node_holds) node_hold_changed(nullptr, hold.get());
  mark_all_volumes();
}

void Fleet::node_changed(const model::Node* before, const model::Node* after) {
  const auto& name = either(before, after).name;
  const bool replaced = before != nullptr && (after == nullptr || after->uid != before->uid);
  if (before == nullptr || after == nullptr || after->differs_from(*before)) {
    reconsider_misfits();
    mark_operations();
    mark_volumes_on(name);
  } else if (after->volumes != before->volumes) {
    mark_volumes_on(name);
  }
  if (ledger.standing(name).held && before != nullptr && after != nullptr &&
      after->volumes_in_use != before->volumes_in_use)
    marks_.nodes.mark(name);
  const bool grant_settled = grants_.erase(name) > 0;  // Its patch was stored, or can no longer be.
  if (replaced) strike(name);
  if (replaced || (before != nullptr && !after->unschedulable && before->unschedulable)) on_node_reset(name);
  if (before == nullptr || replaced) {
    for (const auto& [key, hold] : cluster.node_holds) {
      if (hold->node == name) node_hold_changed(nullptr, hold.get());
    }
  }
  if (after == nullptr) return;
  if (before == nullptr || replaced) {
    enter(*after);
    marks_.survey.mark(name);
  } else if (after->differs_from(*before) || grant_settled) {
    timings.note(*before, *after, clock_.now());
    enter(*after);
    marks_.nodes.mark(name);
    if (ledger.control_plane().contains(name)) gate_changed();
  }
}

void Fleet::pod_changed(const model::Pod* before, const model::Pod* after) {
  reconsider_misfits();
  reconsider_volumes();
  if (const auto& pod = either(before, after); !pod.claims->empty()) {
    for (const auto& claim : pod.claims) mark_volume(claim);
    if (!pod.node->empty()) mark_volumes_on(pod.node);
  }
  for (const auto* pod : {before, after}) {
    const auto* node = pod == nullptr ? nullptr : cluster.nodes.get(*pod->node);
    if (node == nullptr) continue;
    const bool awaited_by_task = pod->mirror && !cluster.tasks_on(node->name).empty();
    const bool in_rollout = std::ranges::any_of(
        daemon_rollouts, [&](const auto& item) { return item.second.has_daemon_set(pod->controller->uid); });
    if (pod->package || pod->command || awaited_by_task || in_rollout || ledger.standing(node->name).held)
      marks_.nodes.mark(node->name);
    // Whether policies count such a node depends on its pods.
    if (node->has_runtime_required_taint(cluster.settings)) enter(*node);
  }
  if (either(before, after).mirror) gate_changed();
  if ((before != nullptr && before->ready()) == (after != nullptr && after->ready())) return;
  for (const auto& node : waiting_for_workloads_) marks_.nodes.mark(node);
}

void Fleet::job_changed(const model::Job* before, const model::Job* after) {
  if (const auto& node = either(before, after).node; !node.empty()) marks_.nodes.mark(node);
}

void Fleet::workload_job_changed(const model::WorkloadJob* before, const model::WorkloadJob* after) {
  if (before != nullptr && after != nullptr && after->failures_left <= before->failures_left) return;
  reconsider_misfits();
  mark_unreleased_nodes();
}

void Fleet::config_map_changed(const model::ConfigMap* before, const model::ConfigMap* after) {
  if (either(before, after).name == model::own::release_standbys) release_request_changed(after != nullptr);
  for (const auto* map : {before, after}) {
    auto* rollout = map == nullptr ? nullptr : rollouts.get(map->skyhook);
    if (rollout == nullptr) continue;
    if (rollout->note_config_map(cluster, map->name)) survey_all();
    if (map->node.empty() || !rollout->unwanted_config_maps.empty()) marks_.rollouts.mark(map->skyhook);
    if (after == nullptr && !map->node.empty()) marks_.nodes.mark(map->node);
  }
}

void Fleet::budget_changed(const model::DisruptionBudget* before, const model::DisruptionBudget* after) {
  if (before == nullptr ||
      (after != nullptr && after->allowed == before->allowed && after->selector == before->selector))
    return;
  if (after == nullptr || after->allowed > before->allowed) on_budget_opened();
  mark_unreleased_nodes();  // They may wait for the budget of a pod that stays.
}

void Fleet::daemon_set_changed(const model::DaemonSet* /*before*/, const model::DaemonSet* /*after*/) {
  resolve_daemon_rollouts();
}

void Fleet::revision_changed(const model::ControllerRevision* /*before*/,
                             const model::ControllerRevision* /*after*/) {
  resolve_daemon_rollouts();
}

void Fleet::device_claim_changed(const model::ResourceClaim* /*before*/,
                                 const model::ResourceClaim* /*after*/) {
  for (const auto& [name, rollout] : daemon_rollouts) {
    for (const auto* nodes : {&rollout.under_way(), &rollout.failed()}) {
      for (const auto& node : *nodes) marks_.nodes.mark(node);
    }
  }
}

void Fleet::daemon_rollout_changed(const model::DaemonSetRollout* before,
                                   const model::DaemonSetRollout* after) {
  if (before != nullptr && (after == nullptr || after->uid != before->uid)) {
    daemon_rollouts.erase(before->name);
    marks_.daemon_rollouts.mark(before->name);
    survey_all();
  }
  resolve_daemon_rollouts();
}

void Fleet::resolve_daemon_rollouts() {
  bool changed = false;
  for (const auto& [name, object] : cluster.daemon_set_rollouts) {
    const auto [entry, is_new] = daemon_rollouts.try_emplace(name);
    changed = entry->second.resolve(cluster, object) || changed;
    if (!is_new) continue;
    for (const auto& [node_name, node] : cluster.nodes) entry->second.enter(*node, grant_on(node_name));
  }
  if (changed) survey_all();
  mark_daemon_rollouts();
  mark_unreleased_nodes();  // Release checks name DaemonSets and rollouts too.
}

void Fleet::mark_unreleased_nodes() {
  for (const auto& node : waiting_for_fleet_) {
    if (ledger.standing(node).held) marks_.nodes.mark(node);
  }
}

void Fleet::workload_changed(const model::Workload* /*before*/, const model::Workload* /*after*/) {
  for (const auto& node : waiting_for_workloads_) marks_.nodes.mark(node);
}

void Fleet::skyhook_changed(const model::Skyhook* before, const model::Skyhook* after) {
  const auto& name = either(before, after).name;
  const auto outline = [](const model::Skyhook& each) {
    return std::make_tuple(std::cref(each.annotations), each.deleting, each.has_finalizer(),
                           std::cref(each.problem));
  };
  auto* rollout = rollouts.get(name);
  const auto was = rollout != nullptr ? rollout->skyhook : nullptr;
  const auto live = packages::object_to_roll_out(cluster, name);
  if (!same_spec(was.get(), live.get()) || outline(*was) != outline(*live)) return rebuild(name);
  rollout->skyhook = live;
  marks_.rollouts.mark(name);
  const auto& [old, next] = std::tie(was->status.batches, live->status.batches);
  for (const auto& [node, pick] : next.members) {
    const auto had = old.members.find(node);
    if (had == old.members.end() || had->second.time != pick.time) marks_.nodes.mark(node);
  }
  for (const auto& member : old.members) {
    if (!next.members.contains(member.first)) marks_.nodes.mark(member.first);
  }
  const auto stopped = [](const model::Batches& batches) {
    planner::Names names;
    for (const auto& [compartment, state] : batches.states)
      set_membership(names, compartment, state.should_stop);
    return names;
  };
  if (stopped(old) != stopped(next)) survey_all();
}

void Fleet::deployment_policy_changed(const model::DeploymentPolicy* before,
                                      const model::DeploymentPolicy* after) {
  if (same_spec(before, after)) return;
  std::vector<std::string> users;
  for (const auto& [name, rollout] : rollouts) {
    if (rollout.skyhook->spec.deployment_policy == either(before, after).name) users.push_back(name);
  }
  for (const auto& name : users) rebuild(name);
}

void Fleet::maintenance_policy_changed(const model::MaintenancePolicy* before,
                                       const model::MaintenancePolicy* after) {
  if (!same_spec(before, after)) reopen_ledger();
  mark_policies();
}

void Fleet::node_hold_changed(const model::NodeHold* before, const model::NodeHold* after) {
  const auto& hold = either(before, after);
  if (!same_spec(before, after)) hold_answers.erase(hold.name);
  if (before != nullptr) marks_.nodes.mark(before->node);
  marks_.nodes.mark(hold.node);
  marks_.holds.mark(hold.name);
}

void Fleet::operation_changed(const model::Operation* before, const model::Operation* after) {
  marks_.operations.mark(either(before, after).name);
  mark_operations();  // Another may have been waiting for this one.
  if (same_spec(before, after) && before->annotations == after->annotations &&
      before->deleting == after->deleting && before->run.error_reason == after->run.error_reason) {
    return;
  }
  mark_unreleased_nodes();  // It may have named a DaemonSet for them to wait for.
  for (const auto& [name, group] : cluster.task_groups) {
    if (group->owner.name == either(before, after).name) mark_nodes_of(cluster.tasks_of(group->uid).all);
  }
}

void Fleet::task_group_changed(const model::RuntimeTaskGroup* before, const model::RuntimeTaskGroup* after) {
  const bool same = same_spec(before, after) && before->owner == after->owner &&
                    before->deleting == after->deleting && before->run.start_time == after->run.start_time;
  for (const auto* group : {before, after}) {
    if (group == nullptr) continue;
    marks_.operations.mark(group->owner.name);
    const auto& tasks = cluster.tasks_of(group->uid);
    if (!same || before->run != after->run) mark_nodes_of(same ? tasks.active : tasks.all);
  }
}

void Fleet::task_changed(const model::RuntimeTask* before, const model::RuntimeTask* after) {
  const auto standing = [](const model::RuntimeTask* task) {
    return task == nullptr ? std::tuple(false, false, false)
                           : std::tuple(task->active(), task->failed(), task->status.start_time.has_value());
  };
  for (const auto* task : {before, after}) {
    if (task == nullptr) continue;
    marks_.nodes.mark(task->node);
    if (const auto* group = cluster.owner_of(*task)) marks_.operations.mark(group->owner.name);
    if (standing(before) == standing(after)) continue;
    // Whether a task may start depends on the others of its group.
    for (const auto& [name, other] : cluster.tasks_of(task->owner.uid).active) {
      if (!other->status.start_time) marks_.nodes.mark(other->node);
    }
  }
}

void Fleet::kubeadm_config_changed(const model::KubeadmConfig* /*before*/,
                                   const model::KubeadmConfig* /*after*/) {
  mark_operations();
}

void Fleet::mark_nodes_of(const planner::ByName<const model::RuntimeTask*>& tasks) {
  for (const auto& [name, task] : tasks) marks_.nodes.mark(task->node);
}

// The oldest first, as it has first call on the gate.
void Fleet::mark_operations() {
  std::vector<const model::Operation*> unfinished;
  for (const auto& [name, operation] : cluster.operations) {
    if (!operation->run.completion_time) unfinished.push_back(operation.get());
  }
  std::ranges::stable_sort(unfinished, {}, &model::Operation::created);
  for (const auto* operation : unfinished) marks_.operations.mark(operation->name);
}

void Fleet::mark_daemon_rollouts() {
  for (const auto& item : daemon_rollouts) marks_.daemon_rollouts.mark(item.first);
}

const model::Node* Fleet::grant_on(const std::string& node) const {
  const auto grant = grants_.find(node);
  return grant == grants_.end() ? nullptr : &grant->second;
}

void Fleet::enter(const model::Node& node) {
  if (ledger.enter(cluster, node, grant_on(node.name))) {
    marks_.nodes.mark(node.name);
    mark_volumes_on(node.name);
    gate_changed();
  }
  for (auto& [name, rollout] : daemon_rollouts) {
    if (rollout.enter(node, grant_on(node.name))) marks_.daemon_rollouts.mark(name);
  }
  for (auto& [name, rollout] : rollouts) {
    const auto selected = rollout.compartments.selected();
    if (rollout.enter(cluster, node, ledger.standing(node.name))) survey_all();
    if (rollout.compartments.selected() == selected) continue;
    marks_.survey.mark(node.name);
    gate_changed();
  }
}

void Fleet::strike(const std::string& node) {
  ledger.strike(node);
  waiting_for_fleet_.erase(node);
  waiting_for_workloads_.erase(node);
  node_waits_.erase(node);
  refusals.erase(node);
  write_errors.erase(node);
  for (auto& item : daemon_rollouts) item.second.strike(node);
  for (auto& [name, rollout] : rollouts) {
    if (rollout.strike(cluster, node)) survey_all();
  }
  gate_changed();
}

void Fleet::reopen_ledger() {
  ledger.open(cluster.maintenance_policies);
  for (const auto& [name, node] : cluster.nodes) {
    ledger.enter(cluster, *node, grant_on(name));
    for (auto& item : rollouts) item.second.compartments.enter(*node, ledger.standing(name));
  }
  for (auto& item : rollouts) item.second.misfits.clear();
  rollout_queues_.clear();  // They refer to the old accounts.
  survey_all();
  mark_policies();
}

void Fleet::rule_out_successor(const std::string& skyhook, std::string_view uid) {
  auto* rollout = rollouts.get(skyhook);
  if (rollout == nullptr || rollout->skyhook->uid != uid) return;
  rollout->may_have_successor = false;
  survey_all();
}

void Fleet::rebuild(const std::string& skyhook) {
  rollouts.erase(skyhook);
  file_queues(skyhook, {});
  if (const auto live = packages::object_to_roll_out(cluster, skyhook)) {
    auto& rollout = rollouts.try_emplace(skyhook, cluster, ledger, live).first->second;
    rollout.may_have_successor = live->deleting && live->api == &model::skyhook_api;
  }
  marks_.rollouts.mark(skyhook);
  survey_all();
}

// Before any other node, and the oldest first, as that is their order at the gate.
void Fleet::mark_waiting_holds() {
  std::vector<const model::NodeHold*> waiting;
  for (const auto& [name, hold] : cluster.node_holds) {
    if (!ledger.standing(hold->node).held) waiting.push_back(hold.get());
  }
  std::ranges::stable_sort(waiting, {}, &model::NodeHold::created);
  for (const auto* hold : waiting) marks_.nodes.mark(hold->node);
}

void Fleet::survey_all() {
  mark_waiting_holds();
  for (const auto& item : cluster.nodes) marks_.survey.mark(item.first);
  mark_rollouts();
  mark_operations();
  mark_daemon_rollouts();
}

// The oldest first, as it has first call on the gate.
void Fleet::mark_rollouts() {
  std::vector<const model::Skyhook*> all;
  for (const auto& item : rollouts) all.push_back(item.second.skyhook.get());
  std::ranges::stable_sort(all, {}, &model::Skyhook::created);
  for (const auto* skyhook : all) marks_.rollouts.mark(skyhook->name);
}

void Fleet::mark_policies() {
  for (const auto& item : cluster.maintenance_policies) marks_.policies.mark(item.first);
}

// Pods change all the time, so the more nodes there are to check again, the less often they are.
void Fleet::reconsider_misfits() {
  if (misfit_timer_) return;
  std::int64_t count = 0;
  for (const auto& item : rollouts) count += std::ssize(item.second.misfits);
  if (count == 0) return;
  misfit_timer_ = clock_.after(2s + 100ms * count, [this] {
    for (auto& item : rollouts) item.second.misfits.clear();
    mark_rollouts();
    misfit_timer_.reset();
  });
}

void Fleet::gate_changed() {
  reconsider_misfits();
  mark_waiting_holds();
  for (const auto& node : waiting_for_fleet_) marks_.nodes.mark(node);
  mark_rollouts();
  mark_operations();
  mark_daemon_rollouts();
  mark_policies();
}

void Fleet::file(const model::Node& node, planner::NodePlan& plan) {
  bool changed = false;
  for (auto& result : plan.results) {
    auto& rollout = *rollouts.get(result.skyhook);
    changed = rollout.file(node, std::move(result)) || changed;
  }
  // All of them, since one's picks are claims that the others must count.
  if (changed) mark_rollouts();
  for (auto& [name, report] : plan.upgrades) {
    if (replace_entry(daemon_rollouts.at(name).reports, node.name, report)) marks_.daemon_rollouts.mark(name);
  }
  for (auto& [name, answer] : plan.hold_answers) {
    const auto [known, is_new] = hold_answers.try_emplace(name);
    if (std::exchange(known->second, answer) != answer || is_new) marks_.holds.mark(name);
  }
  if (replace_entry(write_errors, node.name, plan.write_error)) {
    mark_operations();
    for (const auto& [name, hold] : cluster.node_holds) {
      if (hold->node == node.name) marks_.holds.mark(name);
    }
  }
  set_membership(waiting_for_fleet_, node.name, plan.waits_for_fleet);
  set_membership(waiting_for_workloads_, node.name, plan.waits_for_workloads);
  if (replace_entry(node_waits_, node.name, plan.wait)) mark_policies();
  if (!replace_entry(refusals, node.name, plan.refusal)) return;
  mark_operations();
  mark_daemon_rollouts();
}

void Fleet::file_queues(const std::string& rollout, std::vector<gate::Queue> queues) {
  const auto had = rollout_queues_.extract(rollout);
  if (had ? had.mapped() != queues : !queues.empty()) mark_policies();
  if (!queues.empty()) rollout_queues_.emplace(rollout, std::move(queues));
}

void Fleet::conclude() {
  for (auto& [name, rollout] : rollouts) {
    if (rollout.surveyed() && rollout.conclude()) survey_all();
  }
}

void Fleet::expect_grant(const model::Node& intended) {
  grants_.insert_or_assign(intended.name, intended);
  enter(*cluster.nodes.get(intended.name));
}

void Fleet::withdraw_grant(const std::string& node) {
  if (grants_.erase(node) > 0) enter(*cluster.nodes.get(node));
}

std::vector<gate::Queue> Fleet::queues() const {
  std::vector<gate::Queue> all;
  all.reserve(node_waits_.size());
  for (const auto& [node, wait] : node_waits_) all.push_back({wait, ledger.standing(node), {node}, 1});
  for (const auto& item : rollout_queues_) all.insert(all.end(), item.second.begin(), item.second.end());
  return all;
}

}  // namespace refit::engine
