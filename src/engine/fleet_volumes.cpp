// What the fleet does with events that bear on standby volumes.
#include "engine/fleet.hpp"

namespace refit::engine {

void Fleet::standby_volume_changed(const model::StandbyVolume* before, const model::StandbyVolume* after) {
  const auto& object = after != nullptr ? *after : *before;
  marks_.standby_volumes.mark(object.key());
  if (before != nullptr && after != nullptr && before->uid == after->uid &&
      before->generation == after->generation)
    return;
  for (const auto* claim : cluster.claims.in_namespace(object.ns)) mark_volume(claim->key());
}

void Fleet::attachment_changed(const model::Attachment* before, const model::Attachment* after) {
  const auto& attachment = after != nullptr ? *after : *before;
  if (attachment.is_own()) mark_volume(attachment.claim);
  if (const auto* disk = cluster.volumes.get(attachment.volume)) mark_volume(disk->claim);
  mark_volumes_on(attachment.node);
}

void Fleet::claim_changed(const model::PersistentVolumeClaim* before,
                          const model::PersistentVolumeClaim* after) {
  reconsider_misfits();
  mark_volume((after != nullptr ? after : before)->key());
}

void Fleet::disk_changed(const model::PersistentVolume* before, const model::PersistentVolume* after) {
  reconsider_misfits();
  mark_volume((after != nullptr ? after : before)->claim);
}

void Fleet::csi_node_changed(const model::CsiNode* before, const model::CsiNode* after) {
  reconsider_misfits();
  mark_volumes_on((after != nullptr ? after : before)->name);
}

void Fleet::mark_volume(const std::string& claim) {
  if (cluster.settings.standby_volumes && !claim.empty()) marks_.volumes.mark(claim);
}

void Fleet::mark_volumes_on(const std::string& node) {
  for (const auto& claim : standbys::claims_on(cluster, node)) mark_volume(claim);
  reconsider_volumes();
}

void Fleet::mark_all_volumes() {
  if (!cluster.settings.standby_volumes) return;
  cluster.claims.for_each([this](const auto& claim) { mark_volume(claim->key()); });
  for (const auto& item : cluster.attachments) mark_volume(item.second->claim);
  for (const auto& item : cluster.standby_volumes) marks_.standby_volumes.mark(item.first);
}

// Helm takes the request away a moment before it stops this operator, which must not begin again in between.
void Fleet::release_request_changed(bool exists) {
  mark_all_volumes();
  if (exists) return;
  cluster.was_just_winding_up = true;
  winding_up_timer_ = clock_.after(2min, [this] {
    cluster.was_just_winding_up = false;
    mark_all_volumes();
  });
}

// Any pod or node can make a standby's node fit or unfit. The more volumes there are, the less often they
// look.
void Fleet::reconsider_volumes() {
  if (volume_timer_ || volume_reports.empty()) return;
  volume_timer_ = clock_.after(5s + 50ms * std::ssize(volume_reports), [this] {
    for (const auto& item : volume_reports) mark_volume(item.first);
    volume_timer_.reset();
  });
}

void Fleet::file_volume(const std::string& claim, const std::optional<standbys::Report>& report) {
  // A drain there may be waiting for a standby.
  for (const auto* pod : cluster.users_of(claim)) {
    if (report && ledger.standing(*pod->node).held) marks_.nodes.mark(*pod->node);
  }
  const auto had = volume_reports.extract(claim);
  if (report) volume_reports.emplace(claim, *report);
  if (had && had.mapped() == report) return;
  for (const auto* each : {had ? &std::as_const(had.mapped()) : nullptr, report ? &*report : nullptr}) {
    if (each == nullptr) continue;
    if (!each->owner.empty()) marks_.standby_volumes.mark(each->owner);
    for (const auto& node : each->steered_to) marks_.nodes.mark(node);
    for (const auto& standby : each->standbys) marks_.nodes.mark(standby.node);
  }
}

}  // namespace refit::engine
