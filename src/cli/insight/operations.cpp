#include "base/text.hpp"
#include "cli/insight/affair.hpp"
#include "planner/gate/admission.hpp"
#include "planner/operations/matching.hpp"
#include "planner/operations/task_work.hpp"
#include "planner/operations/workflow.hpp"

namespace refit::cli {
namespace {

using operations::Class;

class OperationSurvey {
 public:
  OperationSurvey(const engine::Fleet& fleet, Instant now, const model::Operation& operation,
                  const Scope& scope)
      : fleet_(fleet),
        cluster_(fleet.cluster),
        admission_(cluster_, fleet.ledger, now),
        operation_(operation),
        scope_(scope) {}

  [[nodiscard]] Undertaking result() && {
    const auto& run = operation_.run;
    Undertaking whole{operation_.holder_id(), run.phase == model::RunPhase::Succeeded, operation_.problem};
    const auto matching = operations::match_groups(cluster_, operation_);
    if (run.phase == model::RunPhase::Failed && run.error_reason != "FailedNodes")
      whole.problem = run.error_message;
    for (std::size_t index = 0; index < matching.plan.size(); ++index) {
      const auto* group = matching.groups[index];
      if (group != nullptr && group->run.start_time) {
        add_group(*group);
      } else if (!run.completion_time) {
        for (const auto& [node, uid] :
             operations::members_for(cluster_, operation_, matching.plan[index].spec))
          add(node, before_group(matching.plan[index].name));
      }
    }
    // One that has ended is of interest only to whoever asks for it by name.
    if (!run.completion_time || !scope_.object.empty()) whole.unmatched = unmatched(matching);
    for (auto& [node, affair] : affairs_) whole.affairs.push_back(std::move(affair));
    return whole;
  }

 private:
  // Only of the selectors that the admin wrote.
  [[nodiscard]] std::string unmatched(const operations::GroupMatching& matching) const {
    if (operation_.upgrade) return unmatched_in(cluster_, operation_.upgrade->worker_selector);
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < operation_.workflow.size(); ++index) {
      if (const auto* group = matching.groups[index]; group != nullptr && !group->members.empty()) continue;
      const auto& [name, spec] = operation_.workflow[index];
      if (const auto line = unmatched_in(cluster_, spec.node_selector); !line.empty())
        lines.push_back(fmt::format("in group {}, {}", name, line));
    }
    return join(lines, "; ");
  }

  // A status has the words of a wait, but not when it ends.
  [[nodiscard]] Affair told_wait(gate::Wait wait, const model::Node& node) const {
    const auto hold = model::Hold::readable(node.annotations);
    const auto refusal = fleet_.refusals.find(node.name);
    for (const auto& known :
         {admission_.ask(fleet_.ledger.standing(node.name)), hold ? recorded_wait(*hold) : std::nullopt,
          refusal != fleet_.refusals.end() ? std::optional(refusal->second) : std::nullopt}) {
      if (known && known->reason == wait.reason) keep_earliest(wait.until, known->until);
    }
    return affair_at_gate(wait, node);
  }

  // The condition is about the Operation's own writes, or else has a line for each node that refuses one.
  [[nodiscard]] std::optional<Affair> refusal(std::string_view node = {}) const {
    const JsonView conditions = JsonView(operation_.status)["conditions"];
    const auto message = model::find_condition(conditions, packages::write_refused_reason)["message"].text();
    const bool concerns_it = node.empty() ? !message.empty() && !message.starts_with("node ")
                                          : message.contains(fmt::format("node {}: ", node));
    return concerns_it ? std::optional(refused_write(std::string(message))) : std::nullopt;
  }

  // A node's affair is that of its first group that is not done with it.
  void add(const std::string& node, Affair affair) {
    if (!scope_.takes_node(node) || cluster_.nodes.get(node) == nullptr) return;
    affair.work = operation_.holder_id();
    affair.node = node;
    if (Affair& kept = affairs_[node]; kept.over()) kept = std::move(affair);
  }

  void add_group(const model::RuntimeTaskGroup& group) {
    const auto matching = operations::match_nodes(group, operation_.control_plane,
                                                  cluster_.tasks_of(group.uid).all, cluster_.nodes);
    for (const auto& match : matching.of(Class::Completed)) add(match.node, {});
    for (const auto& match : matching.of(Class::ToCreate))
      add(match.node, before_task(group, *cluster_.nodes.get(match.node)));
    for (const auto kind : {Class::Pending, Class::Running}) {
      for (const auto& match : matching.of(kind)) add(match.node, of_active(*match.task));
    }
    for (const auto kind : {Class::Failed, Class::Invalid}) {
      for (const auto& [node, task, fault] : matching.of(kind)) {
        add(node, fault.empty()
                      ? Affair{Outlook::Failed, task->status.error_reason, task->status.error_message,
                               fmt::format("Mend the node, then: {} --node {}", command("retry"), node)}
                      : Affair{Outlook::Failed, std::string(model::invalid_state_reason), std::string(fault),
                               "See: " + command("status")});
      }
    }
  }

  [[nodiscard]] std::string command(std::string_view verb) const {
    return fmt::format("kubectl refit operation {} {}", verb, operation_.name);
  }

  [[nodiscard]] Affair paused() const {
    return {Outlook::Blocked, std::string(operations::paused_reason), "the Operation is paused",
            fmt::format(R"(kubectl patch operation {} --type merge -p '{{"spec":{{"paused":false}}}}')",
                        operation_.name)};
  }

  [[nodiscard]] Affair before_group(const std::string& entry) const {
    if (operation_.paused) return paused();
    if (auto refused = refusal()) return *refused;
    const auto* ahead = operations::built_in_ahead_of(cluster_, operation_);
    if (ahead != nullptr && !operation_.run.start_time)
      return {Outlook::Waiting, "AwaitingOperation", fmt::format("Operation {} goes first", ahead->name)};
    return {Outlook::Waiting, "AwaitingGroup", fmt::format("group {} has not started", entry)};
  }

  [[nodiscard]] Affair before_task(const model::RuntimeTaskGroup& group, const model::Node& node) const {
    if (operation_.paused) return paused();
    if (group.run.phase == model::RunPhase::Failed)
      return {Outlook::Waiting, "GroupHalted",
              fmt::format("another node has failed in group {}", group.entry)};
    if (const auto unfit = operations::unfit_for_commands(cluster_, node))
      return affair_at_gate(*unfit, node);
    if (auto refused = refusal()) return *refused;
    const JsonView conditions = JsonView(group.status)["conditions"];
    for (const std::string_view type : {"NodesPassedOver", "WaitingForGate"}) {
      const JsonView wait = model::find_condition(conditions, type);
      const auto reason = model::parse_enum<gate::Reason>(wait["reason"].text());
      if (!reason || (type == "NodesPassedOver" &&
                      !wait["message"].text().contains(fmt::format("node {}: ", node.name))))
        continue;
      // The condition's reason is that of the first queue, and this node may stand in another.
      if (const auto own =
              type == "WaitingForGate" ? admission_.ask(fleet_.ledger.standing(node.name)) : std::nullopt)
        return affair_at_gate(*own, node);
      Affair affair = told_wait({*reason, wait["message"].string()}, node);
      affair.remedy.clear();  // The message has it.
      return affair;
    }
    return {Outlook::Waiting, "AwaitingSlot",
            fmt::format("group {} takes {} at a time", group.entry, group.spec.most_active)};
  }

  [[nodiscard]] Affair of_active(const model::RuntimeTask& task) const {
    const auto& status = task.status;
    if (auto refused = refusal(task.node)) return *refused;
    if (status.waiting_reason == operations::paused_reason) return paused();
    if (status.waiting_reason == operations::approval_reason)
      return {Outlook::Blocked, status.waiting_reason, status.waiting_for, command("approve")};
    if (const auto reason = model::parse_enum<gate::Reason>(status.waiting_reason))
      return told_wait({*reason, status.waiting_for}, *cluster_.nodes.get(task.node));
    if (is_start_failure(status.waiting_reason)) {
      return {Outlook::Blocked, status.waiting_reason, status.waiting_for,
              std::string(remedy_for_start_failure(status.waiting_reason))};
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

  const engine::Fleet& fleet_;
  const planner::Cluster& cluster_;
  gate::Admission admission_;
  const model::Operation& operation_;
  const Scope& scope_;
  planner::ByName<Affair> affairs_;
};

}  // namespace

std::vector<Undertaking> survey_operations(const engine::Fleet& fleet, Instant now, const Scope& scope) {
  std::vector<Undertaking> all;
  for (const auto& [name, operation] : fleet.cluster.operations) {
    if (!operation->deleting && scope.takes_object(name))
      all.push_back(OperationSurvey(fleet, now, *operation, scope).result());
  }
  return all;
}

}  // namespace refit::cli
