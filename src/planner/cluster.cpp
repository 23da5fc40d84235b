#include "planner/cluster.hpp"

#include <algorithm>

namespace refit::planner {

const std::vector<const model::Pod*>& Cluster::pods_on(std::string_view node) const {
  static const std::vector<const model::Pod*> none;
  const auto found = pods_by_node_.find(node);
  return found == pods_by_node_.end() ? none : found->second;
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

void Cluster::reindex(const model::Workload* before, const model::Workload* after) {
  if (before != nullptr) workloads_by_uid_.erase(before->uid);
  if (after != nullptr) workloads_by_uid_[after->uid] = after;
}

}  // namespace refit::planner
