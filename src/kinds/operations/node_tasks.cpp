#include "kinds/operations/node_tasks.hpp"

#include <algorithm>

#include "kinds/operations/workflow.hpp"

namespace refit::operations {

NodeTasks::NodeTasks(const engine::NodeContext& context, const Objects& objects)
    : pass_(context.pass), gate_(context.gate), runner_(context.runner), objects_(objects) {
  for (const auto* task : objects_.tasks_on(pass_.stored.name)) {
    const auto* group = objects_.owner_of(*task);
    const auto* operation = group == nullptr ? nullptr : objects_.owner_of(*group);
    if (operation == nullptr || task->deleting || task->node_uid != pass_.stored.uid) continue;
    live_.push_back({*operation, *group, *task});
  }
  // The oldest first, as that is their order at the gate.
  std::vector<const Lineage*> runnable;
  for (const auto& lineage : live_) {
    if (may_run(lineage)) runnable.push_back(&lineage);
  }
  std::ranges::stable_sort(runnable, {}, [](const Lineage* each) { return each->operation.created; });
  for (const auto* lineage : runnable) works_.emplace_back(context, objects, *lineage);
}

bool NodeTasks::may_run(const Lineage& lineage) const {
  const auto& task = lineage.task;
  const auto& group = lineage.group;
  if (task.status.completion_time || task.departed() || task.commands.empty() ||
      task.commands != group.spec.commands || model::value_of(group.members, task.node) != task.node_uid) {
    return false;
  }
  const auto is_sibling = [&](const Lineage& other) { return &other.group == &group; };
  return task.status.start_time || std::ranges::count_if(live_, is_sibling) == 1;
}

// The last command's pod is kept until the gate has let go, so that this can be told without the task.
bool NodeTasks::ran_to_its_end(const std::string& owner_uid) const {
  const model::Pod* newest = nullptr;
  const auto order = [](const model::Pod* pod) {
    return std::tie(pod->created, pod->command->command, pod->command->attempt, pod->command->ask);
  };
  for (const auto& step : runner_.all()) {
    if (!step.command || step.command->owner_uid != owner_uid) continue;
    if (newest == nullptr || order(&step) > order(newest)) newest = &step;
  }
  return newest != nullptr && newest->command->last && newest->command->succeeded();
}

void NodeTasks::claim_node() {
  const auto& node = pass_.stored;
  for (const auto& [name, group] : objects_.task_groups) {
    const auto* operation = objects_.owner_of(*group);
    if (!group->is_under_way() || operation == nullptr || operation->paused ||
        !takes_holds(*operation, group->spec) || model::value_of(group->members, node.name) != node.uid)
      continue;
    const auto task = std::ranges::find(live_, group.get(), [](const Lineage& each) { return &each.group; });
    if ((task != live_.end() && task->task.status.start_time) ||
        needs_nothing(objects_, *operation, group->spec, node))
      continue;
    gate_.claim({.work = operation->holder_id(),
                 .moves_pods = group->spec.disruption == Disruption::Drain,
                 .is_next = task != live_.end(),
                 .can_start = !gate::unfit_for_commands(pass_.cluster, node) &&
                              !gate_.pause_for(operation->holder_id())});
  }
}

void NodeTasks::request(std::vector<gate::HoldRequest>& requests) {
  claim_node();
  const auto is_new = [&](const model::HolderId& id) {
    return !std::ranges::count(requests, id, &gate::HoldRequest::id);
  };
  for (const auto& work : works_) {
    if (auto request = work.request(); request && is_new(request->id))
      requests.push_back(std::move(*request));
  }
  // A holder whose task is gone. If that stopped part-way, only an admin can say that the node is fit for
  // use.
  for (const auto& id : gate_.holders()) {
    if (id.kind != Operation::kind || !is_new(id)) continue;
    requests.push_back({.id = id,
                        .intent = ran_to_its_end(id.uid) ? gate::Intent::Leaving : gate::Intent::Abandoning,
                        .busy = has_command_under_way(pass_.stored, runner_, id.uid)});
  }
  if (const auto* next = about_to_pick(); next != nullptr && is_new(next->holder_id()))
    requests.push_back({.id = next->holder_id(), .intent = gate::Intent::Considering});
}

// A node gets its task only once the gate would have it, so a release must leave a moment for that.
const Operation* NodeTasks::about_to_pick() const {
  constexpr Duration time_to_pick = 3s;
  if (!gate_.open()) return nullptr;
  for (const auto& [name, group] : objects_.task_groups) {
    if (group->run.phase != RunPhase::Running ||
        model::value_of(group->members, pass_.stored.name) != pass_.stored.uid)
      continue;
    const auto* operation = objects_.owner_of(*group);
    const auto is_its = [&, &group = group](const Lineage& each) { return &each.group == group.get(); };
    if (operation == nullptr || !takes_holds(*operation, group->spec) || std::ranges::any_of(live_, is_its) ||
        std::ssize(objects_.tasks_of(group->uid).active) >= group->spec.most_active)
      continue;
    const auto* releasing = gate_.hold()->in<model::Releasing>();
    return releasing != nullptr && pass_.reached(releasing->finished + time_to_pick) ? nullptr : operation;
  }
  return nullptr;
}

bool NodeTasks::is_spent(const steps::Step& pod) const {
  const auto& run = *pod.command;
  const auto owner =
      std::ranges::find(live_, run.task_uid, [](const Lineage& each) { return each.task.uid; });
  // What runs is let finish, and what has yet to start must not.
  if (owner == live_.end()) return pod.finished() || !(run.containers.back().running || run.result);

  // Its other containers may never start, as after a reboot, and then it would never end.
  if (run.partly_started && !pod.finished() && !run.containers.back().running &&
      pass_.reached(pod.created + steps::start_patience)) {
    return true;
  }
  const auto& status = owner->task.status;
  if (status.attempt_began && run.find(status.command, status.attempt) != nullptr) return false;
  if (!pod.finished() && !run.result) return true;
  const auto result = std::ranges::find_if(status.results, [&](const TaskResult& each) {
    return each.command == run.command && each.attempt == run.attempt;
  });
  const bool has_failed =
      result != status.results.end() && result->result.outcome != host::Outcome::Succeeded;
  return !has_failed && model::value_of(owner->operation.annotations, model::own::keep_pods) != "true";
}

void NodeTasks::advance() {
  for (auto& work : works_) work.advance();
  for (const auto& step : runner_.all()) {
    if (!step.command || !step.command->owner_kind.empty() || step.terminating) continue;
    if (is_spent(step)) {
      runner_.stop(step);
    } else if (step.command->is_shared() && !step.command->succeeded() &&
               std::ranges::none_of(works_, [&](const TaskWork& work) { return work.lets_go_on(step); })) {
      runner_.close(step);
    }
  }
}

}  // namespace refit::operations
