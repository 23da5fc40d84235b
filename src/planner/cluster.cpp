#include "planner/cluster.hpp"

#include <algorithm>

namespace refit::planner {
namespace {

template <typename Value>
const Value& found_or_empty(const ByName<Value>& index, std::string_view key) {
  static const Value empty;
  const auto found = index.find(key);
  return found == index.end() ? empty : found->second;
}

template <typename Owner>
const Owner* live_owner(const Store<Owner>& store, const model::Controller& reference) {
  const auto* owner = store.get(reference.name);
  return owner != nullptr && owner->uid == reference.uid && !owner->deleting ? owner : nullptr;
}

}  // namespace

const std::vector<const model::Pod*>& Cluster::pods_on(std::string_view node) const {
  return found_or_empty(pods_by_node_, node);
}

const std::vector<const model::RuntimeTask*>& Cluster::tasks_on(std::string_view node) const {
  return found_or_empty(tasks_by_node_, node);
}

const GroupTasks& Cluster::tasks_of(std::string_view group_uid) const {
  return found_or_empty(tasks_by_group_, group_uid);
}

const model::RuntimeTaskGroup* Cluster::owner_of(const model::RuntimeTask& task) const {
  return live_owner(task_groups, task.owner);
}

const model::Operation* Cluster::owner_of(const model::RuntimeTaskGroup& group) const {
  return live_owner(operations, group.owner);
}

std::int64_t Cluster::ready_pods_of(std::string_view controller_uid) const {
  const auto found = ready_pods_.find(controller_uid);
  return found == ready_pods_.end() ? 0 : found->second;
}

const model::Workload* Cluster::workload(std::string_view uid) const {
  const auto found = workloads_by_uid_.find(uid);
  return found == workloads_by_uid_.end() ? nullptr : found->second;
}

const model::ConfigMap* Cluster::config_map(std::string_view name) const {
  return config_maps.get(fmt::format("{}/{}", settings.ns, name));
}

void Cluster::reindex(const model::Pod* before, const model::Pod* after) {
  const auto serves = [](const model::Pod& pod) { return pod.ready() && !pod.terminating; };
  if (before != nullptr) {
    census_.count(*before, -1);
    auto& list = pods_by_node_.at(*before->node);
    std::erase(list, before);
    if (list.empty()) pods_by_node_.erase(*before->node);
    if (serves(*before) && --ready_pods_[before->controller->uid] == 0)
      ready_pods_.erase(before->controller->uid);
  }
  if (after != nullptr) {
    census_.count(*after, 1);
    auto& list = pods_by_node_[*after->node];
    const auto by_name = [](const model::Pod* pod) { return std::tie(pod->ns, pod->name); };
    list.insert(std::ranges::upper_bound(list, by_name(after), {}, by_name), after);
    if (serves(*after)) ++ready_pods_[after->controller->uid];
  }
}

void Cluster::reindex(const model::RuntimeTask* before, const model::RuntimeTask* after) {
  if (before != nullptr) {
    auto& list = tasks_by_node_.at(before->node);
    std::erase(list, before);
    if (list.empty()) tasks_by_node_.erase(before->node);
    auto& group = tasks_by_group_.at(before->owner.uid);
    group.all.erase(before->name);
    group.active.erase(before->name);
    group.failed -= before->failed() ? 1 : 0;
    if (group.all.empty()) tasks_by_group_.erase(before->owner.uid);
  }
  if (after != nullptr) {
    auto& list = tasks_by_node_[after->node];
    list.insert(std::ranges::upper_bound(list, after->name, {}, &model::RuntimeTask::name), after);
    auto& group = tasks_by_group_[after->owner.uid];
    group.all.emplace(after->name, after);
    if (after->active()) group.active.emplace(after->name, after);
    group.failed += after->failed() ? 1 : 0;
  }
}

void Cluster::reindex(const model::Workload* before, const model::Workload* after) {
  if (before != nullptr) workloads_by_uid_.erase(before->uid);
  if (after != nullptr) workloads_by_uid_[after->uid] = after;
}

}  // namespace refit::planner
