
#include "base/text.hpp"
#include "kinds/operations/matching.hpp"
#include "kinds/operations/operation_plan.hpp"
#include "kinds/operations/task_work.hpp"
#include "kinds/operations/workflow.hpp"

namespace refit::operations {
namespace {

using engine::Finding;
using engine::Outlook;

class OperationExplainer {
 public:
  OperationExplainer(const ReconcileInput& input, const Objects& objects, const Operation& operation,
                     const engine::Scope& scope)
      : input_(input),
        cluster_(input.cluster),
        objects_(objects),
        rules_(cluster_, input.ledger, input.now),
        operation_(operation),
        scope_(scope) {}

  [[nodiscard]] engine::Explanation result() && {
    const auto& run = operation_.run;
    engine::Explanation whole{operation_.holder_id(), run.phase == RunPhase::Succeeded, operation_.problem};
    const auto matching = match_groups(objects_, operation_);
    if (run.phase == RunPhase::Failed && run.error_reason != "FailedNodes") whole.problem = run.error_message;
    for (std::size_t index = 0; index < matching.plan.size(); ++index) {
      const auto* group = matching.groups[index];
      if (group != nullptr && group->run.start_time) {
        add_group(*group);
      } else if (!run.completion_time) {
        for (const auto& [node, uid] : members_for(cluster_, operation_, matching.plan[index].spec))
          add(node, before_group(matching.plan[index].name));
      }
    }
    // One that has ended is of interest only to whoever asks for it by name.
    if (!run.completion_time || !scope_.object.empty()) whole.unmatched = unmatched(matching);
    for (auto& [node, finding] : findings_) whole.findings.push_back(std::move(finding));
    return whole;
  }

 private:
  // Only of the selectors that the admin wrote.
  [[nodiscard]] std::string unmatched(const GroupMatching& matching) const {
    if (operation_.upgrade) return engine::unmatched_in(cluster_, operation_.upgrade->worker_selector);
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < operation_.workflow.size(); ++index) {
      if (const auto* group = matching.groups[index]; group != nullptr && !group->members.empty()) continue;
      const auto& [name, spec] = operation_.workflow[index];
      if (const auto line = engine::unmatched_in(cluster_, spec.node_selector); !line.empty())
        lines.push_back(fmt::format("in group {}, {}", name, line));
    }
    return join(lines, "; ");
  }

  // A status has the words of a wait, but not when it ends.
  [[nodiscard]] Finding told_wait(gate::Wait wait, const model::Node& node) const {
    const auto hold = model::Hold::readable(node.annotations);
    const auto refusal = input_.refusals.find(node.name);
    for (const auto& known :
         {rules_.ask(input_.ledger.standing(node.name)), hold ? engine::recorded_wait(*hold) : std::nullopt,
          refusal != input_.refusals.end() ? std::optional(refusal->second) : std::nullopt}) {
      if (known && known->reason == wait.reason) keep_earliest(wait.until, known->until);
    }
    return engine::finding_at_gate(wait, node);
  }

  // The condition is about the Operation's own writes, or else has a line for each node that refuses one.
  [[nodiscard]] std::optional<Finding> refusal(std::string_view node = {}) const {
    const JsonView conditions = JsonView(operation_.status)["conditions"];
    const auto message = model::find_condition(conditions, engine::write_refused_reason)["message"].text();
    const bool concerns_it = node.empty() ? !message.empty() && !message.starts_with("node ")
                                          : message.contains(fmt::format("node {}: ", node));
    return concerns_it ? std::optional(engine::refused_write(std::string(message))) : std::nullopt;
  }

  // A node's finding is that of its first group that is not done with it.
  void add(const std::string& node, Finding finding) {
    if (!scope_.takes_node(node) || cluster_.nodes.get(node) == nullptr) return;
    finding.work = operation_.holder_id();
    finding.node = node;
    if (Finding& kept = findings_[node]; kept.over()) kept = std::move(finding);
  }

  void add_group(const RuntimeTaskGroup& group) {
    const auto matching = match_nodes(objects_, group, operation_.control_plane);
    for (const auto& match : matching.of(TaskState::Completed)) add(match.node, {});
    for (const auto& match : matching.of(TaskState::ToCreate))
      add(match.node, before_task(group, *cluster_.nodes.get(match.node)));
    for (const auto kind : {TaskState::Pending, TaskState::Running}) {
      for (const auto& match : matching.of(kind)) add(match.node, of_active(*match.task));
    }
    for (const auto kind : {TaskState::Failed, TaskState::Invalid}) {
      for (const auto& [node, task, fault] : matching.of(kind)) {
        add(node, fault.empty()
                      ? Finding{Outlook::Failed, task->status.error_reason, task->status.error_message,
                                fmt::format("Mend the node, then: {} --node {}", command("retry"), node)}
                      : Finding{Outlook::Failed, std::string(invalid_state_reason), std::string(fault),
                                "See: " + command("status")});
      }
    }
  }

  [[nodiscard]] std::string command(std::string_view verb) const {
    return fmt::format("kubectl refit operation {} {}", verb, operation_.name);
  }

  [[nodiscard]] Finding paused() const {
    return {Outlook::Blocked, std::string(paused_reason), "the Operation is paused",
            fmt::format(R"(kubectl patch operation {} --type merge -p '{{"spec":{{"paused":false}}}}')",
                        operation_.name)};
  }

  [[nodiscard]] Finding before_group(const std::string& entry) const {
    if (operation_.paused) return paused();
    if (auto refused = refusal()) return *refused;
    const auto* ahead = built_in_ahead_of(objects_, operation_);
    if (ahead != nullptr && !operation_.run.start_time)
      return {Outlook::Waiting, "AwaitingOperation", fmt::format("Operation {} goes first", ahead->name)};
    return {Outlook::Waiting, "AwaitingGroup", fmt::format("group {} has not started", entry)};
  }

  [[nodiscard]] Finding before_task(const RuntimeTaskGroup& group, const model::Node& node) const {
    if (operation_.paused) return paused();
    if (group.run.phase == RunPhase::Failed)
      return {Outlook::Waiting, "GroupHalted",
              fmt::format("another node has failed in group {}", group.entry)};
    if (const auto unfit = gate::unfit_for_commands(cluster_, node))
      return engine::finding_at_gate(*unfit, node);
    if (auto refused = refusal()) return *refused;
    if (const auto wait = input_.refusal(node); wait && model::makes_way(wait->reason))
      return engine::finding_at_gate(*wait, node);
    const JsonView conditions = JsonView(operation_.status)["conditions"];
    for (const std::string_view type : {"NodesPassedOver", "WaitingForGate"}) {
      const JsonView wait = model::find_condition(conditions, type);
      const auto reason = model::parse_enum<gate::Reason>(wait["reason"].text());
      if (!reason || (type == "NodesPassedOver" &&
                      !wait["message"].text().contains(fmt::format("node {}: ", node.name))))
        continue;
      // The condition's reason is that of the first queue, and this node may stand in another.
      if (const auto own =
              type == "WaitingForGate" ? rules_.ask(input_.ledger.standing(node.name)) : std::nullopt)
        return engine::finding_at_gate(*own, node);
      Finding finding = told_wait({*reason, wait["message"].string()}, node);
      finding.remedy.clear();  // The message has it.
      return finding;
    }
    return {Outlook::Waiting, "AwaitingSlot",
            fmt::format("group {} takes {} at a time", group.entry, group.spec.most_active)};
  }

  [[nodiscard]] Finding of_active(const RuntimeTask& task) const {
    const auto& status = task.status;
    if (auto refused = refusal(task.node)) return *refused;
    if (status.waiting_reason == paused_reason) return paused();
    if (status.waiting_reason == approval_reason)
      return {Outlook::Blocked, status.waiting_reason, status.waiting_for, command("approve")};
    if (const auto reason = model::parse_enum<gate::Reason>(status.waiting_reason))
      return told_wait({*reason, status.waiting_for}, *cluster_.nodes.get(task.node));
    if (engine::is_start_failure(status.waiting_reason)) {
      return {Outlook::Blocked, status.waiting_reason, status.waiting_for,
              std::string(engine::remedy_for_start_failure(status.waiting_reason))};
    }
    if (!status.waiting_reason.empty()) {
      return {status.start_time ? Outlook::Working : Outlook::Waiting, status.waiting_reason,
              status.waiting_for};
    }
    if (!status.start_time) return {Outlook::Working, "Starting", "the operator has yet to take the node"};
    const auto* in_hand = task.command_in_hand();
    return {.outlook = Outlook::Working,
            .reason = "Running",
            .cause = in_hand == nullptr ? "its commands are done"
                                        : fmt::format("command {} of {} ({})", status.command,
                                                      task.commands.size(), in_hand->key()),
            .since = status.attempt_began};
  }

  const gate::ReconcileInput& input_;
  const planner::Cluster& cluster_;
  const Objects& objects_;
  gate::FleetRules rules_;
  const Operation& operation_;
  const engine::Scope& scope_;
  planner::ByName<Finding> findings_;
};

}  // namespace

engine::Explanation explain(const ReconcileInput& input, const Objects& objects, const Operation& operation,
                            const engine::Scope& scope) {
  return OperationExplainer(input, objects, operation, scope).result();
}

}  // namespace refit::operations
