#include "planner/gate/release.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "planner/core/daemon_pods.hpp"
#include "planner/gate/cordon.hpp"

namespace refit::gate {
namespace {

constexpr Duration start_up_patience = 600s;

planner::Names awaited_daemon_sets(const Policies& policies, const model::Hold& hold) {
  planner::Names names(hold.daemon_sets.begin(), hold.daemon_sets.end());
  for (const auto* policy : policies) {
    names.insert(policy->wait_for_daemon_sets.begin(), policy->wait_for_daemon_sets.end());
  }
  return names;
}

// An entry is a DaemonSet's "namespace/name", or a name that some kind of work knows. Empty if all is ready
// here.
std::string fault_of_entry(planner::NodePass& pass, const model::Hold& hold, const std::string& entry) {
  if (entry.contains('/')) {
    const auto* set = pass.cluster.daemon_sets.get(entry);
    const auto fault = set == nullptr ? "does not exist" : planner::daemon_set_fault(pass, *set, &hold);
    return fault.empty() ? fault : fmt::format("DaemonSet {} {}", entry, fault);
  }
  for (const auto* kind : pass.cluster.kinds) {
    if (auto fault = kind->release_fault(pass, hold, entry); !fault.empty()) return fault;
  }
  return {};
}

bool waits_for_workloads(const Policies& policies) {
  return std::ranges::any_of(policies, &model::MaintenancePolicy::wait_for_workloads);
}

// The checks of a release. Whatever ails a node that no work has disturbed is not the work's doing.
using ReleaseCheck = std::optional<Wait> (*)(planner::NodePass&, const Policies&, model::Hold&);

std::optional<Wait> other_tools_are_done(planner::NodePass& pass, const Policies& /*policies*/,
                                         model::Hold& hold) {
  return work_of_neighbour(pass.stored, &hold);
}

std::optional<Wait> node_is_ready(planner::NodePass& pass, const Policies& /*policies*/, model::Hold& hold) {
  if (!hold.disturbed || !hold.was_ready || pass.stored.ready()) return std::nullopt;
  return Wait{Reason::AwaitingReady, "the node is not Ready"};
}

std::optional<Wait> daemon_sets_are_ready(planner::NodePass& pass, const Policies& policies,
                                          model::Hold& hold) {
  if (!hold.disturbed) return std::nullopt;
  // A misspelt name would keep the node for ever, so it counts only while some object still gives it.
  std::erase_if(hold.daemon_sets, [&](const std::string& entry) {
    return pass.cluster.daemon_sets.get(entry) == nullptr &&
           std::ranges::none_of(pass.cluster.kinds,
                                [&](const auto* kind) { return kind->knows_release_check(entry); });
  });
  for (const auto& name : awaited_daemon_sets(policies, hold)) {
    auto fault = fault_of_entry(pass, hold, name);
    if (fault.empty()) continue;
    pass.waits_for_fleet = true;
    const bool overdue = pass.reached(*hold.finished() + start_up_patience);
    return Wait{overdue ? Reason::DaemonSetsNotReady : Reason::AwaitingDaemonSets, std::move(fault)};
  }
  return std::nullopt;
}

std::string fault_of_reading(const model::Node& node, const model::Hold& hold, const std::string& type,
                             const std::string& wanted) {
  const auto found = std::ranges::find(node.readings, type, &model::Reading::type);
  if (found == node.readings.end()) return "is missing";
  if (found->status != wanted)
    return fmt::format("is {}, and must be {}", shorten(found->status, 20), wanted);
  return hold.last_boot && found->reported < *hold.last_boot ? "has not been reported since the reboot" : "";
}

std::optional<Wait> conditions_hold(planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  for (const auto* policy : hold.disturbed ? policies : Policies()) {
    for (const auto& [type, wanted] : policy->release_conditions) {
      const auto fault = fault_of_reading(pass.stored, hold, type, wanted);
      if (fault.empty()) continue;
      const bool overdue = pass.reached(*hold.finished() + start_up_patience);
      return Wait{overdue ? Reason::ConditionsNotMet : Reason::AwaitingConditions,
                  fmt::format("the node's condition {} {}", type, fault)};
    }
  }
  return std::nullopt;
}

std::optional<Wait> node_is_no_worse(planner::NodePass& pass, const Policies& /*policies*/,
                                     model::Hold& hold) {
  for (const auto& ailment : pass.stored.ailments) {
    if (hold.disturbed && std::ranges::count(hold.prior_ailments, ailment) == 0)
      return Wait{Reason::NodeDegraded,
                  fmt::format("the node has {}, which it had not before the work", ailment)};
  }
  return std::nullopt;
}

// No budget counts an empty node with that taint, so work could otherwise leave a whole fleet with it.
std::optional<Wait> taint_is_lifted(planner::NodePass& pass, const Policies& /*policies*/,
                                    model::Hold& hold) {
  if (!hold.taint_may_return || !pass.node.has_runtime_required_taint(pass.cluster.settings))
    return std::nullopt;
  return Wait{Reason::TaintRestored, "the node has the runtime-required taint again"};
}

std::optional<Wait> workloads_are_back(planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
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
  return std::nullopt;
}

std::optional<Wait> soak_is_over(planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  hold.soak_until = end_of_soak(policies, hold, pass.now);
  if (!hold.soak_until || pass.reached(*hold.soak_until)) return std::nullopt;
  return Wait{Reason::Soaking, "the node soaks until " + format_time(*hold.soak_until), hold.soak_until};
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
  for (const auto* kind : pass.cluster.kinds) std::ranges::for_each(kind->daemon_sets(), note);
}

// By the node's own clock, which is also that of the monitors on it.
void note_boot(const planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  const auto has_conditions = [](const auto* policy) { return !policy->release_conditions.empty(); };
  if (!hold.cordons() ||
      pass.stored.boot_id == (hold.last_boot_id.empty() ? hold.boot_id : hold.last_boot_id) ||
      std::ranges::none_of(policies, has_conditions))
    return;
  hold.last_boot_id = pass.stored.boot_id;
  hold.last_boot =
      parse_time(pass.stored.heartbeat).value_or(std::chrono::floor<std::chrono::seconds>(pass.now));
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

std::optional<Wait> check_release(planner::NodePass& pass, const Policies& policies, model::Hold& hold) {
  static const std::vector<ReleaseCheck> before_uncordon{
      other_tools_are_done, node_is_ready, daemon_sets_are_ready, node_is_no_worse, conditions_hold};
  static const std::vector<ReleaseCheck> after_uncordon{taint_is_lifted, workloads_are_back, soak_is_over};
  for (const auto check : hold.cordons() ? before_uncordon : after_uncordon) {
    if (auto wait = check(pass, policies, hold)) return wait;
  }
  return std::nullopt;
}

}  // namespace refit::gate
