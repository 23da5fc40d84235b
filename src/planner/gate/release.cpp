#include "planner/gate/release.hpp"

#include <algorithm>

namespace refit::gate {
namespace {

constexpr Duration daemon_set_patience = 600s;

planner::Names awaited_daemon_sets(const Policies& policies, const model::Hold& hold) {
  planner::Names names(hold.daemon_sets.begin(), hold.daemon_sets.end());
  for (const auto* policy : policies) {
    names.insert(policy->wait_for_daemon_sets.begin(), policy->wait_for_daemon_sets.end());
  }
  return names;
}

Pods daemon_pods(const planner::NodePass& pass, const model::DaemonSet& set) {
  Pods pods = pass.pods();
  std::erase_if(pods, [&](const model::Pod* pod) { return pod->controller->uid != set.uid; });
  return pods;
}

// Taints that follow from the node's state are left out, so a node that is rebooting still expects its pod.
bool expects_daemon_pod(const model::Node& node, const model::DaemonSet& set) {
  static constexpr auto passing = model::spelled("not-ready", "unreachable", "unschedulable", "disk-pressure",
                                                 "memory-pressure", "pid-pressure", "network-unavailable");
  constexpr std::string_view prefix = "node.kubernetes.io/";
  return std::ranges::includes(node.labels, set.node_selector) &&
         set.affinity.matches(node.name, node.labels) &&
         std::ranges::all_of(node.taints, [&](const model::Taint& taint) {
           return taint.effect == "PreferNoSchedule" || model::tolerated(taint, set.tolerations) ||
                  (taint.key.starts_with(prefix) &&
                   std::ranges::count(passing, taint.key.substr(prefix.size())) > 0);
         });
}

// Empty if the DaemonSet is ready on this node, or has no business here.
std::string daemon_set_fault(planner::NodePass& pass, const model::Hold& hold, const std::string& name) {
  const auto* set = pass.cluster.daemon_sets.get(name);
  if (set == nullptr) return "does not exist";
  const auto pods = daemon_pods(pass, *set);
  if (pods.empty()) return expects_daemon_pod(pass.stored, *set) ? "has no pod here" : "";
  const auto& pod = *pods.front();
  if (pods.size() > 1 || pod.terminating) return "is replacing its pod";
  if (!pass.stored.ready()) return "is on a node that is not Ready";
  if (!pod.ready() || !pass.reached(*pod.ready_since + set->min_ready)) {
    return fmt::format("has pod {}, which is not ready", pod.name);
  }
  if (pass.stored.boot_id != hold.boot_id && model::value_of(hold.containers, set->uid) == *pod.containers) {
    return fmt::format("has pod {}, which has not started since the reboot", pod.name);
  }
  return {};
}

bool waits_for_workloads(const Policies& policies) {
  return std::ranges::any_of(policies, &model::MaintenancePolicy::wait_for_workloads);
}

}  // namespace

void note_daemon_pods(const planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  if (pass.stored.boot_id != hold.boot_id) return;
  for (const auto& name : awaited_daemon_sets(policies, hold)) {
    const auto* set = pass.cluster.daemon_sets.get(name);
    if (set == nullptr) continue;
    for (const auto* pod : daemon_pods(pass, *set)) hold.containers[set->uid] = *pod->containers;
  }
}

void note_workloads(const planner::NodePass& pass, const Policies& policies, const Pods& to_move,
                    model::Hold& hold) {
  if (!waits_for_workloads(policies)) return;
  for (const auto* pod : to_move) {
    const auto& owner = *pod->controller;
    if (owner.kind != "ReplicaSet" && owner.kind != "StatefulSet") continue;
    hold.workloads.emplace(owner.uid, pass.cluster.ready_pods_of(owner.uid));
  }
}

std::optional<Wait> check_before_uncordon(planner::NodePass& pass, const Policies& policies,
                                          const model::Hold& hold) {
  if (hold.was_ready && !pass.stored.ready()) return Wait{Reason::AwaitingReady, "the node is not Ready"};
  if (!hold.disturbed) return std::nullopt;
  for (const auto& name : awaited_daemon_sets(policies, hold)) {
    const auto fault = daemon_set_fault(pass, hold, name);
    if (fault.empty()) continue;
    pass.waits_for_fleet = true;
    const bool overdue = pass.reached(*hold.finished + daemon_set_patience);
    return Wait{overdue ? Reason::DaemonSetsNotReady : Reason::AwaitingDaemonSets,
                fmt::format("DaemonSet {} {}", name, fault)};
  }
  return std::nullopt;
}

std::optional<Wait> check_after_uncordon(planner::NodePass& pass, const Policies& policies,
                                         model::Hold& hold) {
  if (!waits_for_workloads(policies)) hold.workloads.clear();
  for (const auto& [uid, ready_before] : hold.workloads) {
    const auto* workload = pass.cluster.workload(uid);
    const auto needed = workload == nullptr ? 0 : std::min(ready_before, workload->replicas);
    if (pass.cluster.ready_pods_of(uid) >= needed) continue;
    pass.waits_for_workloads = true;
    return Wait{Reason::AwaitingWorkloads,
                fmt::format("{} has fewer than {} pods ready", workload->key(), needed)};
  }
  hold.workloads.clear();

  Duration soak{};
  for (const auto* policy : policies) soak = std::max(soak, policy->soak);
  if (!hold.disturbed || soak == Duration::zero()) return std::nullopt;
  // Also brings the end forward when the policy is shortened.
  keep_earliest(hold.soak_until, std::chrono::ceil<std::chrono::seconds>(pass.now + soak));
  if (pass.reached(*hold.soak_until)) return std::nullopt;
  return Wait{Reason::Soaking, "the node soaks until " + format_time(*hold.soak_until), hold.soak_until};
}

}  // namespace refit::gate
