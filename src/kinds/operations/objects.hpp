#pragma once

#include "kinds/operations/api/runtime_task.hpp"
#include "planner/core/cluster.hpp"

namespace refit::operations {

// The tasks of one RuntimeTaskGroup, by name.
struct GroupTasks {
  planner::ByName<const RuntimeTask*> all;
  planner::ByName<const RuntimeTask*> active;
  std::int64_t failed = 0;
};

// The kind's objects, as the API server has them, in their cluster.
class Objects {
 public:
  explicit Objects(const planner::Cluster& its_cluster) : cluster(its_cluster) {}

  const planner::Cluster& cluster;
  planner::Store<Operation> operations;
  planner::Store<RuntimeTaskGroup> task_groups;
  planner::Store<RuntimeTask> tasks;

  // In order of name.
  [[nodiscard]] const auto& tasks_on(std::string_view node) const { return by_node_.at(node); }
  [[nodiscard]] const GroupTasks& tasks_of(std::string_view group_uid) const {
    static const GroupTasks none;
    const auto found = by_group_.find(group_uid);
    return found == by_group_.end() ? none : found->second;
  }
  // Null if it is gone, or is being deleted.
  [[nodiscard]] const RuntimeTaskGroup* owner_of(const RuntimeTask& task) const {
    return live_owner(task_groups, task.owner);
  }
  [[nodiscard]] const Operation* owner_of(const RuntimeTaskGroup& group) const {
    return live_owner(operations, group.owner);
  }

  void reindex(const RuntimeTask* before, const RuntimeTask* after) {
    if (before != nullptr) count(*before, -1);
    if (after != nullptr) count(*after, 1);
  }

 private:
  template <typename Owner>
  static const Owner* live_owner(const planner::Store<Owner>& store, const model::OwnerReference& reference) {
    const auto* owner = store.get(reference.name);
    return owner != nullptr && owner->uid == reference.uid && !owner->deleting ? owner : nullptr;
  }

  void count(const RuntimeTask& task, int sign) {
    by_node_.count(task.node, task, sign);
    auto& group = by_group_[task.owner.uid];
    const auto entry = sign > 0 ? std::optional(&task) : std::nullopt;
    planner::replace_entry(group.all, task.name, entry);
    if (task.active()) planner::replace_entry(group.active, task.name, entry);
    group.failed += task.failed() ? sign : 0;
    if (group.all.empty()) by_group_.erase(task.owner.uid);
  }

  planner::Index<RuntimeTask> by_node_;
  planner::ByName<GroupTasks> by_group_;
};

}  // namespace refit::operations
