#include "planner/gate/release.hpp"

#include <algorithm>

#include "planner/daemon_pods.hpp"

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

// An entry is a DaemonSet's "namespace/name", or the name of a DaemonSetRollout. Empty if all is ready here.
std::string fault_of_entry(planner::NodePass& pass, const model::Hold& hold, const std::string& entry) {
  const auto fault_of = [&](const model::DaemonSet& set) {
    const auto fault = planner::daemon_set_fault(pass, set, &hold);
    return fault.empty() ? fault : fmt::format("DaemonSet {} {}", set.key(), fault);
  };
  if (entry.contains('/')) {
    const auto* set = pass.cluster.daemon_sets.get(entry);
    return set == nullptr ? fmt::format("DaemonSet {} does not exist", entry) : fault_of(*set);
  }
  const auto* rollout = pass.cluster.daemon_set_rollouts.get(entry);
  if (rollout == nullptr) return fmt::format("DaemonSetRollout {} does not exist", entry);
  if (!rollout->problem.empty()) return fmt::format("DaemonSetRollout {} is invalid", entry);
  for (const auto& component : rollout->components) {
    const auto sets = planner::daemon_sets_of(pass.cluster, component);
    if (sets.empty() && !component.optional)
      return fmt::format("component {} of DaemonSetRollout {} has no DaemonSet", component.name, entry);
    for (const auto* set : sets) {
      if (auto fault = fault_of(*set); !fault.empty()) return fault;
    }
  }
  return {};
}

bool waits_for_workloads(const Policies& policies) {
  return std::ranges::any_of(policies, &model::MaintenancePolicy::wait_for_workloads);
}

bool is_asked_for(const planner::Cluster& cluster, const std::string& entry) {
  const auto has_it = [&](const std::vector<std::string>& names) {
    return std::ranges::count(names, entry) > 0;
  };
  for (const auto* store : {&cluster.skyhooks, &cluster.nodewrights}) {
    for (const auto& [name, skyhook] : *store) {
      if (!skyhook->deleting && !skyhook->superseded() && has_it(skyhook->awaited_daemon_sets())) return true;
    }
  }
  return std::ranges::any_of(cluster.operations, [&](const auto& item) {
    return !item.second->deleting && has_it(item.second->wait_for_daemon_sets);
  });
}

// A misspelt name would keep the node for ever, so it counts only while some object still gives it.
void forget_withdrawn_entries(const planner::Cluster& cluster, model::Hold& hold) {
  std::erase_if(hold.daemon_sets, [&](const std::string& entry) {
    return cluster.daemon_sets.get(entry) == nullptr && cluster.daemon_set_rollouts.get(entry) == nullptr &&
           !is_asked_for(cluster, entry);
  });
}

}  // namespace

void note_daemon_pods(const planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  if (pass.stored.boot_id != hold.boot_id) return;
  const auto note = [&](const model::DaemonSet* set) {
    for (const auto* pod : planner::daemon_pods(pass, *set))
      hold.containers[set->uid] = pod->daemon->containers;
  };
  for (const auto& name : awaited_daemon_sets(policies, hold)) {
    if (const auto* set = pass.cluster.daemon_sets.get(name)) note(set);
  }
  // Any rollout may yet join the hold.
  for (const auto& [name, rollout] : pass.cluster.daemon_set_rollouts) {
    for (const auto& component : rollout->components)
      std::ranges::for_each(planner::daemon_sets_of(pass.cluster, component), note);
  }
}

void follow_reboot(const planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  const auto is_from_before = [&](const model::Pod* pod) {
    const auto noted = hold.containers.find(pod->controller->uid);
    return noted != hold.containers.end() && noted->second == pod->daemon->containers;
  };
  if (pass.stored.boot_id == hold.boot_id || hold.containers.empty() ||
      std::ranges::any_of(pass.pods(), is_from_before))
    return;
  hold.boot_id = pass.stored.boot_id;
  note_daemon_pods(pass, policies, hold);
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

std::optional<Instant> end_of_soak(const Policies& policies, const model::Hold& hold, Instant now) {
  Duration soak{};
  for (const auto* policy : policies) soak = std::max(soak, policy->soak);
  if ((!hold.disturbed && !hold.soak_until) || soak == Duration::zero()) return std::nullopt;
  // The end comes forward when the policy is shortened.
  return std::min<Instant>(hold.soak_until.value_or(Instant::max()),
                           std::chrono::ceil<std::chrono::seconds>(now + soak));
}

std::optional<Wait> check_before_uncordon(planner::NodePass& pass, const Policies& policies,
                                          model::Hold& hold) {
  if (hold.was_ready && !pass.stored.ready()) return Wait{Reason::AwaitingReady, "the node is not Ready"};
  if (!hold.disturbed) return std::nullopt;
  forget_withdrawn_entries(pass.cluster, hold);
  for (const auto& name : awaited_daemon_sets(policies, hold)) {
    auto fault = fault_of_entry(pass, hold, name);
    if (fault.empty()) continue;
    pass.waits_for_fleet = true;
    const bool overdue = pass.reached(*hold.finished + daemon_set_patience);
    return Wait{overdue ? Reason::DaemonSetsNotReady : Reason::AwaitingDaemonSets, std::move(fault)};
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

  hold.soak_until = end_of_soak(policies, hold, pass.now);
  if (!hold.soak_until || pass.reached(*hold.soak_until)) return std::nullopt;
  return Wait{Reason::Soaking, "the node soaks until " + format_time(*hold.soak_until), hold.soak_until};
}

}  // namespace refit::gate
