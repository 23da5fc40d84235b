#include "kinds/operations/matching.hpp"

#include <algorithm>

#include "kinds/operations/workflow.hpp"

namespace refit::operations {
namespace {

TaskState state_of_task(const RuntimeTask* task) {
  if (task == nullptr) return TaskState::ToCreate;
  if (task->failed()) return TaskState::Failed;
  if (task->status.completion_time) return TaskState::Completed;
  return task->status.start_time ? TaskState::Running : TaskState::Pending;
}

}  // namespace

Matching match_nodes(const Objects& objects, const RuntimeTaskGroup& group, const StringMap& control_plane) {
  const auto is_its = [&](const RuntimeTask* task) { return task->owner.uid == group.uid; };
  const auto& nodes = objects.cluster.nodes;
  Matching matching;
  std::size_t matched = 0;
  auto node = nodes.begin();  // Both are in order of name.
  for (const auto& [name, uid] : group.members) {
    const auto& here = objects.tasks_on(name);
    const auto count = std::ranges::count_if(here, is_its);
    const auto* task = count == 0 ? nullptr : *std::ranges::find_if(here, is_its);
    matched += count;
    while (node != nodes.end() && node->first < name) ++node;
    const bool gone = node == nodes.end() || node->second->uid != uid || node->first != name;
    if (count > 1) {
      matching.add(TaskState::Invalid, {name, task, "it has more than one task"});
    } else if (task != nullptr && (task->commands != group.spec.commands || task->node_uid != uid)) {
      matching.add(TaskState::Invalid, {name, task, "its task differs from the template"});
    } else if (!gone || state_of_task(task) == TaskState::Completed) {
      matching.add(state_of_task(task), {name, task});
    } else if (control_plane.contains(name)) {
      matching.add(TaskState::Failed, {name, task, "it is a control-plane node, and was deleted"});
    } else {
      matching.add(TaskState::Departed, {name, task});
    }
  }
  const auto& tasks = objects.tasks_of(group.uid).all;
  if (matched == tasks.size()) return matching;
  planner::Names strangers;
  for (const auto& [name, task] : tasks) {
    if (!group.members.contains(task->node) && strangers.insert(task->node).second)
      matching.add(TaskState::Invalid, {task->node, task, "it has a task, but is no member"});
  }
  return matching;
}

GroupMatching match_groups(const Objects& objects, const Operation& operation) {
  GroupMatching matching{workflow_of(operation)};
  const auto& plan = matching.plan;
  matching.groups.resize(plan.size());
  for (const auto& [name, group] : objects.task_groups) {
    if (group->owner.uid != operation.uid) continue;
    const auto entry = std::ranges::find(plan, group->entry, &PlannedGroup::name);
    const auto* fault = entry == plan.end()                                ? "is not in the plan"
                        : matching.groups[entry - plan.begin()] != nullptr ? "is the second for its entry"
                        : group->spec != entry->spec                       ? "differs from the plan"
                                                                           : nullptr;
    if (fault == nullptr) {
      matching.groups[entry - plan.begin()] = group.get();
    } else {
      matching.faults.push_back(fmt::format("RuntimeTaskGroup {} {}", name, fault));
    }
  }
  // The stored count is trusted, so that a group that is deleted after its success does not run again.
  auto& done = matching.succeeded;
  done = std::clamp<std::int64_t>(operation.succeeded_groups, 0, std::ssize(plan));
  while (done < plan.size() && matching.groups[done] != nullptr && matching.groups[done]->run.completion_time)
    ++done;
  return matching;
}

}  // namespace refit::operations
