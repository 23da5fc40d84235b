#include "planner/core/cluster.hpp"

namespace refit::planner {

// Only who may run privileged pods can make one in that namespace.
bool Cluster::is_step(const model::Pod& pod) const {
  if ((!pod.package && !pod.command && !pod.probe) || pod.ns != settings.ns) return false;
  const auto& owner = *pod.controller;
  return pod.command || pod.probe || owner.kind == model::Job::kind ||
         (model::api_of_kind(owner.kind) != nullptr && owner.name == pod.package->skyhook);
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

const model::PersistentVolume* Cluster::volume_of(std::string_view claim) const {
  const auto* found = claims.get(claim);
  return found == nullptr ? nullptr : volumes.get(found->volume);
}

const Layout& Cluster::layout() const {
  if (!layout_) layout_ = std::make_unique<Layout>(nodes, pod_index_);
  return *layout_;
}

void Cluster::count(const model::Pod& pod, int sign) {
  const auto loaded_nodes = pod_index_.loads.size();
  pod_index_.count(pod, sign);
  if (layout_ && pod_index_.loads.size() != loaded_nodes)
    layout_->set_load(*pod.node, pod_index_.load_on(*pod.node));
  pods_by_node_.count(*pod.node, pod, sign);
  if (pod.ready() && !pod.terminating) {
    const auto ready = ready_pods_[pod.controller->uid] += sign;
    if (ready == 0) ready_pods_.erase(pod.controller->uid);
  }
  if (!settings.standby_volumes || pod.finished()) return;
  for (const auto& claim : pod.claims) pods_by_claim_.count(claim, pod, sign);
}

void Cluster::reindex(const model::Node* before, const model::Node* after) {
  if (before == nullptr || after == nullptr) layout_.reset();
  if (layout_) layout_->replace(*before, *after);
}

void Cluster::reindex(const model::Pod* before, const model::Pod* after) {
  if (before != nullptr) count(*before, -1);
  if (after != nullptr) count(*after, 1);
}

void Cluster::reindex(const model::Attachment* before, const model::Attachment* after) {
  for (const auto& [attachment, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    if (attachment == nullptr) continue;
    attachments_by_node_.count(attachment->node, *attachment, sign);
    attachments_by_volume_.count(attachment->volume, *attachment, sign);
    if (attachment->is_own()) attachments_by_claim_.count(attachment->claim, *attachment, sign);
  }
}

void Cluster::reindex(const model::Job* before, const model::Job* after) {
  if (before != nullptr && before->package) jobs_by_node_.count(before->node, *before, -1);
  if (after != nullptr && after->package) jobs_by_node_.count(after->node, *after, 1);
}

void Cluster::reindex(const model::Workload* before, const model::Workload* after) {
  if (before != nullptr) workloads_by_uid_.erase(before->uid);
  if (after != nullptr) workloads_by_uid_[after->uid] = after;
}

}  // namespace refit::planner
