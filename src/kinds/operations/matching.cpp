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

Matching match_nodes(const RuntimeTaskGroup& group, const StringMap& control_plane,
                     const planner::ByName<const RuntimeTask*>& tasks,
                     const planner::Store<model::Node>& nodes) {
  std::multimap<std::string_view, const RuntimeTask*> by_node;
  for (const auto& [name, task] : tasks) by_node.emplace(task->node, task);

  Matching matching;
  for (auto item = by_node.begin(); item != by_node.end(); item = by_node.upper_bound(item->first)) {
    if (group.members.contains(item->first)) continue;
    matching.add(TaskState::Invalid, {item->second->node, item->second, "it has a task, but is no member"});
  }
  for (const auto& [name, uid] : group.members) {
    const auto [first, end] = by_node.equal_range(name);
    const auto* task = first == end ? nullptr : first->second;
    const auto* node = nodes.get(name);
    const bool gone = node == nullptr || node->uid != uid;
    if (task != nullptr && std::next(first) != end) {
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
