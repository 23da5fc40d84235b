#include "kinds/packages/conditions.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "planner/steps/step.hpp"

namespace refit::packages {
namespace {

using gate::Reason;
using gate::WaitingNodes;
using model::Condition;

constexpr std::size_t most_names = 10;

// Written under the API's prefix too.
constexpr auto twinned_types =
    model::spelled("Ready", "TaintNotTolerable", "NodesIgnored", "ApplyPackage", "DeploymentPolicyNotFound");
constexpr auto plain_types = model::spelled(
    "Blocked", "DrainBlocked", "WaitingForGate", "ImagePullFailed", "PackageFailed", "BatchesHalted",
    "UninstallInProgress", "UninstallFailed", "NodeStateMalformed", "DeletionBlocked", "Invalid",
    "WriteRefused", "StatusTruncated", "Drifted", "VerifyFailed");

struct BlockText {
  std::string_view reason;
  std::string_view condition;
  std::string_view event;
};

constexpr std::array<BlockText, 3> block_texts{{
    {"MalformedNodeState",
     "Cannot safely delete Skyhook: malformed nodeState on one or more nodes. Repair the nodeState "
     "annotation "
     "before deletion.",
     "malformed nodeState. Repair and retry."},
    {"PausedWithPendingUninstall",
     "Skyhook is paused with uninstall-enabled packages still tracked in nodeState. Unpause to let uninstall "
     "complete before deletion.",
     "paused with uninstall work pending. Unpause to proceed."},
    {"DisabledWithPendingUninstall",
     "Skyhook is disabled with uninstall-enabled packages still tracked in nodeState. Re-enable the Skyhook "
     "to "
     "let uninstall complete before deletion.",
     "disabled with uninstall work pending. Re-enable to proceed."},
}};

class ConditionList {
 public:
  ConditionList(const Rollout& rollout, const Situation& situation)
      : rollout_(rollout), skyhook_(*rollout.skyhook), situation_(situation) {
    add_ready();
    add_skipped("TaintNotTolerable", &NodeReport::untolerated, "taints that are not tolerable",
                "All nodes have tolerable taints.");
    add_skipped("NodesIgnored", &NodeReport::ignored, "ignore label set", "No nodes have ignore label set.");
    add_last_applied();
    add_if("DeploymentPolicyNotFound", "DeploymentPolicyNotFound", rollout.policy_problem);
    add_if("Invalid", "InvalidSpec", skyhook_.problem);
    add_blocked();
    add_drain_blocked();
    add_waiting_for_gate();
    add_troubles();
    add_if("BatchesHalted", "NodesErroring", join(std::views::values(situation.decision.halts), "; "));
    add_uninstalls();
    add_malformed();
    add_drift();
    if (const auto block = rollout.deletion_block()) {
      const auto& text = block_texts.at(static_cast<std::size_t>(*block));
      add_if("DeletionBlocked", text.reason, std::string(text.condition));
    }
    add_if("StatusTruncated", "TooManyNodes", situation.truncation);
  }

  std::vector<Condition> all;

 private:
  void add(Condition condition) {
    all.push_back(condition);
    if (std::ranges::count(twinned_types, condition.type) == 0) return;
    condition.type = skyhook_.api->condition(condition.type);
    all.push_back(std::move(condition));
  }

  void add_if(std::string_view type, std::string_view reason, std::string message) {
    if (!message.empty()) add({std::string(type), true, std::string(reason), std::move(message)});
  }

  void add_drift() {
    const auto lines = [&](std::vector<std::string> DriftRecord::* list) {
      std::vector<std::string> found;
      for (const auto& [node, each] : rollout_.verifications) {
        if (each.last && !(*each.last.*list).empty())
          found.push_back(fmt::format("{}: {}", node, some_of(*each.last.*list, 1)));
      }
      return some_lines(std::move(found));
    };
    add_if("Drifted", "ChecksFail", lines(&DriftRecord::drift));
    add_if("VerifyFailed", "CannotVerify",
           skyhook_.verify_problem.empty() ? lines(&DriftRecord::unknown) : skyhook_.verify_problem);
  }

  // Of the notable ones.
  template <typename Test>
  [[nodiscard]] std::vector<std::string> nodes_where(Test test) const {
    std::vector<std::string> names;
    for (const auto& [name, report] : rollout_.reports.notable()) {
      if (std::invoke(test, *report)) names.emplace_back(name);
    }
    return names;
  }

  void add_ready() {
    using model::Status;
    static constexpr auto reasons = model::spelled("NodesConverged", "Progressing", "Blocked", "Erroring",
                                                   "Waiting", "Paused", "Disabled", "Unknown");
    std::string message;
    bool lacks_names = false;
    for (const auto status : model::all_of_enum<Status>()) {
      const auto& names = rollout_.reports.with(status);
      if (status == Status::Complete) {
        message = fmt::format("{}/{} nodes complete", names.size(), rollout_.compartments.selected());
      } else if (!names.empty()) {
        message += fmt::format(", {} {}", names.size(),
                               status == Status::InProgress ? "in progress" : model::name_of(status));
      }
      lacks_names = lacks_names || names.size() > most_names;
      if (names.size() <= most_names && !names.empty()) message += " (" + join(names, ", ") + ")";
    }
    if (lacks_names)
      message += "; for every node's name, run: kubectl refit node status --skyhook " + skyhook_.name;
    if (rollout_.compartments.selected() == 0)
      message += ": " + model::matches_no_node(skyhook_.spec.node_selector);
    if (!skyhook_.problem.empty()) message = "The spec is invalid: " + skyhook_.problem;
    const bool ready = situation_.status == Status::Complete ||
                       (situation_.status == Status::Paused && rollout_.finished && rollout_.usable());
    add({"Ready", ready, std::string(reasons.at(static_cast<std::size_t>(situation_.status))), message});

    const auto before = skyhook_.status["status"].text();
    const auto current = model::name_of(situation_.status);
    if (before != current) message = fmt::format("Transitioned [{}] -> [{}]", before, current);
    add({skyhook_.api->condition("Transition"), ready, std::string(current), message});
  }

  void add_skipped(const std::string& type, bool NodeReport::* flag, std::string_view what,
                   std::string_view none) {
    const auto names = nodes_where(flag);
    add({type, !names.empty(), type,
         names.empty()               ? std::string(none)
         : names.size() > most_names ? fmt::format("{} nodes have {}. Skipping.", names.size(), what)
                                     : fmt::format("Node [{}] has {}. Skipping.", join(names, ", "), what)});
  }

  void add_last_applied() {
    const auto& [node, package] = rollout_.reports.last_applied();
    add_if("ApplyPackage", "ApplyPackage",
           node.empty()
               ? model::find_condition(skyhook_.status["conditions"], "ApplyPackage")["message"].string()
               : fmt::format("Applying package [{}] to node [{}]", package, node));
  }

  template <typename Test>
  [[nodiscard]] bool any_entry(const Package& package, Test test) const {
    return std::ranges::any_of(rollout_.reports.states(), [&](const auto& group) {
      const auto entry = group.second.entries.find(package.key());
      return entry != group.second.entries.end() && test(entry->second);
    });
  }

  [[nodiscard]] std::set<std::string> blocked_packages() const {
    std::set<std::string> notes;
    for (const auto& [name, package] : skyhook_.spec.packages) {
      if (skyhook_.uninstalls(package) || !skyhook_.problem.empty()) continue;
      for (const auto& [needed, version] : package.depends_on) {
        const auto& dependency = *skyhook_.spec.find(needed, version);
        const bool going =
            any_entry(dependency, [](const Entry& entry) { return is_uninstall(entry.stage); });
        const bool gone =
            dependency.uninstall_apply && !any_entry(dependency, [](const auto&) { return true; });
        const auto lacks_it = [&key = name](const auto& row) {
          return row.second.report.unsettled.contains(key);
        };
        if ((!going && !gone) || std::ranges::none_of(rollout_.reports.rows(), lacks_it)) continue;
        notes.insert(fmt::format("package {} is blocked: dependency {} {}", name, needed,
                                 going ? "is being uninstalled" : "has been uninstalled"));
      }
    }
    return notes;
  }

  void add_blocked() {
    if (const auto notes = blocked_packages(); !notes.empty()) {
      return add_if("Blocked", "DependencyUninstalled", join(notes, "; "));
    }
    const auto names = nodes_where([](const NodeReport& report) {
      return !report.obstacles.empty() && report.obstacles.front().reason == Reason::ProtectedPods;
    });
    if (names.empty()) return add_if("Blocked", obstructed_reason, troubles_with(obstructed_reason));
    add_if("Blocked", "NonInterruptPodsRunning",
           fmt::format("{} nodes blocked by non-interrupt pods ({}). Waiting.", names.size(),
                       some_of(names, most_names)));
  }

  void add_drain_blocked() {
    const auto names = nodes_where([](const NodeReport& report) {
      return !report.obstacles.empty() && report.obstacles.front().reason != Reason::ProtectedPods;
    });
    if (names.empty()) return;
    std::vector<std::pair<const std::string*, const gate::Obstacle*>> pods;
    std::set<Reason> reasons;
    for (const auto& name : names) {
      const auto& obstacles = rollout_.reports.report(name)->obstacles;
      reasons.insert(obstacles.front().reason);
      for (const auto& obstacle : obstacles) pods.emplace_back(&name, &obstacle);
    }
    std::ranges::stable_sort(pods, {}, [](const auto& pod) { return pod.second->reason; });
    auto message = fmt::format("{}/{} nodes blocked draining ({})", names.size(),
                               rollout_.compartments.selected(), some_of(names, most_names));
    for (const auto& [node, obstacle] : pods | std::views::take(most_names)) {
      message += fmt::format("; {} on {}: {}", obstacle->pod, *node, obstacle->detail);
    }
    add_if("DrainBlocked", reasons.size() == 1 ? model::name_of(*reasons.begin()) : "MultipleCauses",
           std::move(message));
  }

  void add_waiting_for_gate() {
    std::map<std::pair<Reason, std::string>, WaitingNodes> queues;
    const auto enqueue = [&](const gate::Wait& wait, const std::vector<std::string>& names,
                             std::size_t count) {
      auto& queue = queues.try_emplace({wait.reason, wait.cause}, WaitingNodes{wait}).first->second;
      queue.nodes += count;
      for (const auto& name : names | std::views::take(most_names - queue.first_nodes.size()))
        queue.first_nodes.push_back(name);
    };
    for (const auto& queue : situation_.decision.queues) enqueue(queue.wait, queue.first_nodes, queue.nodes);
    for (const auto& [name, report] : rollout_.reports.notable()) {
      const auto& wait = report->wait;
      // The two conditions above have these, apart from the names of protected pods.
      const bool told =
          wait && wait->reason > Reason::ProtectedPods && wait->reason <= Reason::PodsTerminating;
      if (wait && !told) enqueue(*wait, {std::string(name)}, 1);
    }
    if (queues.empty()) return;
    std::map<Reason, std::size_t> totals;
    std::vector<std::string> notes;
    for (const auto& [key, queue] : queues) {
      totals[key.first] += queue.nodes;
      const auto more = queue.nodes - std::min(queue.nodes, queue.first_nodes.size());
      notes.push_back(fmt::format("{}{}: {}", join(queue.first_nodes, ", "),
                                  more > 0 ? fmt::format(" and {} more", more) : "", queue.wait.cause));
    }
    const auto commonest =
        std::ranges::max_element(totals, {}, [](const auto& item) { return item.second; })->first;
    add_if("WaitingForGate", model::name_of(commonest), some_lines(std::move(notes)));
  }

  // Nodes with the same trouble share a line.
  [[nodiscard]] std::string troubles_with(std::string_view reason) const {
    std::map<std::string_view, std::vector<std::string>> nodes;
    for (const auto& [name, report] : rollout_.reports.notable()) {
      if (report->trouble_reason == reason) nodes[report->trouble].emplace_back(name);
    }
    std::vector<std::string> notes;
    notes.reserve(nodes.size());
    for (const auto& [text, names] : nodes)
      notes.push_back(fmt::format("{}: {}", some_of(names, most_names), text));
    return some_lines(std::move(notes));
  }

  void add_troubles() {
    const auto pull = model::name_of(steps::Fault::ImagePullFailed);
    add_if(pull, pull, troubles_with(pull));
    const auto failed = troubles_with(model::name_of(steps::Fault::StepFailed));
    const auto unstarted = troubles_with(model::name_of(steps::Fault::PodCannotStart));
    add_if("PackageFailed",
           model::name_of(failed.empty() ? steps::Fault::PodCannotStart : steps::Fault::StepFailed),
           failed + (failed.empty() || unstarted.empty() ? "" : "; ") + unstarted);
    add_if(engine::write_refused_reason, engine::write_refused_reason,
           situation_.write_error.empty() ? troubles_with(engine::write_refused_reason)
                                          : situation_.write_error);
  }

  void add_uninstalls() {
    const auto in_any_package = [&](auto test) {
      return std::ranges::any_of(skyhook_.spec.packages,
                                 [&](const auto& item) { return any_entry(item.second, test); });
    };
    if (in_any_package([](const Entry& entry) { return is_uninstall(entry.stage); })) {
      add_if("UninstallInProgress", "UninstallInProgress", "One or more packages are being uninstalled");
    }
    if (in_any_package([](const Entry& entry) {
          return is_uninstall(entry.stage) && entry.state == model::State::Erroring;
        })) {
      add_if("UninstallFailed", "UninstallPodFailing", "One or more uninstall pods are failing");
    }
  }

  void add_malformed() {
    constexpr std::size_t longest_name = 10;
    auto names = nodes_where(&NodeReport::malformed);
    if (names.empty()) return;
    for (auto& name : names) {
      if (name.size() > longest_name) name = name.substr(0, longest_name) + "...";
    }
    add_if("NodeStateMalformed", "ParseError",
           fmt::format("nodeState annotation cannot be parsed on {} node(s): {}", names.size(),
                       some_of(names, 5)));
  }

  const Rollout& rollout_;
  const Skyhook& skyhook_;
  const Situation& situation_;
};

}  // namespace

json::array render_conditions(const Rollout& rollout, const Situation& situation, Instant now) {
  const auto& skyhook = *rollout.skyhook;
  const auto stored = skyhook.status["conditions"];
  auto list =
      model::conditions_to_json(ConditionList(rollout, situation).all, stored, skyhook.generation, now);

  const auto transition_type = skyhook.api->condition("Transition");
  const auto last = model::find_condition(stored, transition_type);
  for (auto& condition : list) {
    const JsonView current(condition);
    if (current["type"].text() == transition_type && current["message"].text() != last["message"].text()) {
      condition.as_object()["lastTransitionTime"] = format_time(now);
    }
  }
  for (const JsonView condition : stored.array()) {
    const auto type = condition["type"].text();
    const bool ours = model::is_operator_key(type) || std::ranges::count(twinned_types, type) > 0 ||
                      std::ranges::count(plain_types, type) > 0;
    if (!ours) list.push_back(condition.value());
  }
  return list;
}

std::pair<std::string_view, std::string> deletion_block_event(const Skyhook& skyhook, DeletionBlock block) {
  const auto& text = block_texts.at(static_cast<std::size_t>(block));
  return {text.reason, fmt::format("Cannot delete {} {}: {}", skyhook.api->kind, skyhook.name, text.event)};
}

}  // namespace refit::packages
