#include "kinds/operations/group_plan.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/operations/manifests.hpp"
#include "kinds/operations/task_work.hpp"
#include "kinds/operations/workflow.hpp"

namespace refit::operations {
namespace {

// Keeps one pass short, whatever maxParallel is.
constexpr std::int64_t most_tasks_at_once = 64;

std::string faults_of(const std::vector<Match>& matches) {
  std::vector<std::string> lines;
  lines.reserve(matches.size());
  for (const auto& [node, task, fault] : matches)
    lines.push_back(fmt::format("node {}: {}", node, fault.empty() ? task->status.error_message : fault));
  return some_lines(std::move(lines));
}

planner::PatchObject closing_of(const RuntimeTask& task) {
  auto status = task.status;
  status.phase = RunPhase::Deleted;
  status.waiting_reason = status.waiting_for = "";
  return task_status_patch(task, status);
}

class GroupPlanner {
 public:
  GroupPlanner(const ReconcileInput& input, const Objects& objects, const Operation& operation,
               const RuntimeTaskGroup& group)
      : input_(input),
        cluster_(input.cluster),
        objects_(objects),
        operation_(operation),
        group_(group),
        takes_holds_(takes_holds(operation, group.spec)),
        matching_(match_nodes(objects, group, operation.control_plane)) {}

  [[nodiscard]] GroupPlan plan(bool picks) && {
    close_tasks_of_departed_nodes();
    const bool halted =
        has(TaskState::Invalid) || (has(TaskState::Failed) && !group_.spec.continue_on_failure);
    if (picks && !halted) pick();
    report(halted);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool has(TaskState kind) const { return matching_.count(kind) > 0; }

  // No pass over a node will come to them.
  void close_tasks_of_departed_nodes() {
    for (const auto kind : {TaskState::Departed, TaskState::Failed}) {
      for (const auto& [node, task, fault] : matching_.of(kind)) {
        if (task == nullptr || task->departed() || (kind == TaskState::Failed && fault.empty())) continue;
        plan_.actions.emplace_back(closing_of(*task));
      }
    }
  }

  void pick() {
    auto room = group_.spec.most_active - matching_.active();
    gate::Offers candidates;
    for (const auto& match : matching_.of(TaskState::ToCreate)) {
      const auto& node = *cluster_.nodes.get(match.node);
      const bool is_formality = needs_nothing(objects_, operation_, group_.spec, node);
      auto wait = gate::unfit_for_commands(cluster_, node);
      if (!wait && takes_holds_) wait = input_.refusal(node);
      if (wait && wait->reason == gate::Reason::TurnTaken && lender_of(cluster_, operation_, node.name))
        wait.reset();
      if (wait && !is_formality) {
        refused_.emplace(node.name, std::move(*wait));
      } else if (takes_holds_ && !is_formality) {
        candidates.emplace_back(node.name, 0);
      } else if (room > 0 && std::ssize(plan_.actions) < most_tasks_at_once) {
        plan_.actions.emplace_back(render_task(group_, node.name));
        --room;
      }
    }
    const bool drains = group_.spec.disruption == Disruption::Drain;
    gate::Picker picker(input_, drains ? std::optional(gate::Removal{}) : std::nullopt, plan_.choice);
    if ((room <= 0 && !picker.has_use_without_room()) || candidates.empty()) return;
    gate::Limits limits{.room = room, .most = group_.spec.most_active, .at_once = most_tasks_at_once};
    limits.lags = [&](const std::string& node) { return refused_.contains(node); };
    for (const auto& match : matching_.of(TaskState::Pending)) {
      if (!input_.refusals.contains(match.node))
        picker.promise(match.node, input_.ledger.standing(match.node));
      limits.under_way.push_back(match.node);
    }
    picker.pick(candidates, std::move(limits));
    for (const auto& node : plan_.choice.picked) plan_.actions.emplace_back(render_task(group_, node));
    refused_.insert(plan_.choice.refused.begin(), plan_.choice.refused.end());
  }

  void report(bool halted) {
    auto& report = plan_.report;
    report.run = {RunPhase::Running, group_.run.start_time};
    const auto done = matching_.count(TaskState::Completed) + matching_.count(TaskState::Departed);
    report.message = fmt::format("{} of {} nodes are done", done, group_.members.size());
    plan_.counts = {{"nodes", group_.members.size()},
                    {"runningNodes", matching_.count(TaskState::Running)},
                    {"succeededNodes", matching_.count(TaskState::Completed)},
                    {"failedNodes", matching_.count(TaskState::Failed)},
                    {"invalidNodes", matching_.count(TaskState::Invalid)},
                    {"departedNodes", matching_.count(TaskState::Departed)}};
    note_late_joiners();
    note_empty_selection();
    const bool more_to_do = has(TaskState::ToCreate) || matching_.active() > 0;
    if (has(TaskState::Invalid)) {
      report.fail(std::string(invalid_state_reason),
                  faults_of(matching_.of(TaskState::Invalid)) + ". Delete the tasks that do not belong.");
    } else if (halted || (has(TaskState::Failed) && !more_to_do)) {
      report.fail("FailedNodes", faults_of(matching_.of(TaskState::Failed)));
    } else if (!more_to_do && plan_.actions.empty()) {  // Its tasks are closed first.
      report.run.phase = RunPhase::Succeeded;
      report.run.completion_time = input_.now;
    } else {
      explain_waits();
    }
  }

  void explain_waits() {
    auto& report = plan_.report;
    std::vector<std::string> lines;
    std::int64_t paused = 0;
    for (const auto kind : {TaskState::Running, TaskState::Pending}) {
      for (const auto& [node, task, fault] : matching_.of(kind)) {
        paused += task->status.phase == RunPhase::Paused ? 1 : 0;
        if (task->status.waiting_reason.empty()) continue;
        if (lines.empty()) report.reason = task->status.waiting_reason;
        lines.push_back(fmt::format("node {}: {}", node, task->status.waiting_for));
      }
    }
    if (!lines.empty()) report.message += "; " + some_lines(std::move(lines));
    if (operation_.paused || (paused > 0 && paused == matching_.active()))
      report.run.phase = RunPhase::Paused;
    queue_those_that_need_only_time();
    note_queues();
    note_refusals();
  }

  // They are not passed over, which would tell `kubectl refit run` to give up on them.
  void queue_those_that_need_only_time() {
    planner::ByName<gate::Wait> waits;
    for (const auto& [node, wait] : refused_) {
      if (model::makes_way(wait.reason) || wait.reason == gate::Reason::BudgetUsed ||
          wait.reason == gate::Reason::ReleaseCommands)
        waits.emplace(node, wait);
    }
    std::erase_if(refused_, [&](const auto& item) { return waits.contains(item.first); });
    gate::add_queues(input_.ledger, waits, plan_.choice.queues);
  }

  void note_queues() {
    const auto& queues = plan_.choice.queues;
    if (queues.empty()) return;
    std::vector<std::string> lines;
    lines.reserve(queues.size());
    for (const auto& [wait, standing, first_nodes, nodes] : queues) {
      const auto others = nodes - first_nodes.size();
      lines.push_back(fmt::format("{}{}: {}", join(first_nodes, ", "),
                                  others > 0 ? fmt::format(" and {} more", others) : "", wait.cause));
    }
    add_wait("WaitingForGate", queues.front().wait.reason, std::move(lines));
  }

  void note_refusals() {
    if (refused_.empty()) return;
    std::vector<std::string> lines;
    for (const auto& [node, wait] : refused_) lines.push_back(fmt::format("node {}: {}", node, wait.cause));
    add_wait("NodesPassedOver", refused_.begin()->second.reason, std::move(lines));
  }

  void add_wait(std::string type, gate::Reason reason, std::vector<std::string> lines) {
    auto& report = plan_.report;
    const auto& added = report.conditions.emplace_back(
        model::Condition{std::move(type), true, std::string(model::name_of(reason)),
                         fmt::format("{}. {}", some_lines(std::move(lines)), model::remedy(reason))});
    if (!report.reason.empty() || matching_.active() > 0 || !plan_.actions.empty()) return;
    report.reason = added.reason;
    report.message += "; " + added.message;
  }

  void note_empty_selection() {
    const auto text = group_.members.empty() ? empty_selection(cluster_, operation_, group_.spec) : "";
    if (text.empty()) return;
    plan_.report.message = text;
    plan_.report.conditions.push_back(
        {std::string(no_nodes_condition), true, std::string(no_nodes_reason), text});
  }

  void note_late_joiners() {
    std::vector<std::string> names;
    auto member = group_.members.begin();  // Both are in order of name.
    for (const auto& [name, node] : cluster_.nodes) {
      while (member != group_.members.end() && member->first < name) ++member;
      if ((member != group_.members.end() && member->second == node->uid) ||
          !in_scope(operation_, group_.spec, *node))
        continue;
      if (group_.spec.filter == NodeFilter::All || node->created > group_.run.start_time)
        names.push_back(name);
    }
    if (names.empty()) return;
    plan_.report.conditions.push_back(
        {std::string(joined_late_condition), true, "LeftAlone",
         fmt::format("group {} had started without {}", group_.entry, some_of(names, nodes_explained))});
  }

  const ReconcileInput& input_;
  const planner::Cluster& cluster_;
  const Objects& objects_;
  const Operation& operation_;
  const RuntimeTaskGroup& group_;
  bool takes_holds_;
  Matching matching_;
  planner::ByName<gate::Wait> refused_;
  GroupPlan plan_;
};

}  // namespace

void Report::fail(std::string error_reason, std::string error_message) {
  run.phase = RunPhase::Failed;
  reason = run.error_reason = std::move(error_reason);
  message = run.error_message = std::move(error_message);
}

json::object Report::to_json(const model::Meta& object, JsonView stored, json::object counts,
                             Instant now) const {
  auto status = run.to_json(object.generation);
  for (auto& member : counts) status[member.key()] = std::move(member.value());
  std::vector<model::Condition> all{{"Ready", run.phase == RunPhase::Succeeded,
                                     reason.empty() ? std::string(model::name_of(run.phase)) : reason,
                                     message}};
  all.insert(all.end(), conditions.begin(), conditions.end());
  status["conditions"] = model::conditions_to_json(all, stored["conditions"], object.generation, now);
  return status;
}

GroupPlan plan_group(const ReconcileInput& input, const Objects& objects, const Operation& operation,
                     const RuntimeTaskGroup& group, bool picks) {
  return GroupPlanner(input, objects, operation, group).plan(picks);
}

void close_late_tasks(const Objects& objects, const Operation& operation,
                      std::vector<planner::Action>& actions) {
  for (const auto& [key, group] : objects.task_groups) {
    if (group->owner.uid != operation.uid || !group->run.completion_time) continue;
    for (const auto& [name, task] : objects.tasks_of(group->uid).active) {
      const auto* node = objects.cluster.nodes.get(task->node);
      if (node == nullptr || node->uid != task->node_uid) actions.emplace_back(closing_of(*task));
    }
  }
}

}  // namespace refit::operations
