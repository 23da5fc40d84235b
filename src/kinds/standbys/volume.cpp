#include "kinds/standbys/volume.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "model/names.hpp"

namespace refit::standbys {
namespace {

Result<Terms> terms_in(const model::Sharing& sharing) {
  static constexpr auto modes = model::spelled("", "ReadWriteMany", "ReadOnlyMany", "ReadWriteOnce");
  Terms terms{.access_mode = sharing.access_mode};
  const std::string_view most = sharing.max_attachments;
  if (std::from_chars(most.begin(), most.end(), terms.most_attachments).ptr != most.end() ||
      terms.most_attachments < 2)
    return invalid(R"({} is "{}", and must be a number from 2 up)", model::own::max_attachments,
                   shorten(most, 40));
  if (std::ranges::count(modes, terms.access_mode) == 0) {
    return invalid(R"({} is "{}", and must be an access mode such as ReadWriteMany)",
                   model::own::standby_access_mode, shorten(terms.access_mode, 40));
  }
  return terms;
}

Result<Terms> terms_for(const planner::Cluster& cluster, const model::PersistentVolume* disk) {
  if (disk == nullptr) return invalid("it is not bound");
  if (disk->driver.empty()) return invalid("PersistentVolume {} is not a CSI volume", disk->name);
  if (const auto* driver = cluster.csi_drivers.get(disk->driver); driver != nullptr && !driver->attaches)
    return invalid("the driver {} attaches nothing", disk->driver);
  if (!disk->sharing->max_attachments.empty())
    return about("PersistentVolume " + disk->name, terms_in(disk->sharing));
  const auto* of_class = cluster.storage_classes.get(*disk->storage_class);
  if (of_class != nullptr && !of_class->sharing->max_attachments.empty())
    return about("StorageClass " + of_class->name, terms_in(of_class->sharing));
  return invalid("a cluster admin must first set the annotation {} on {}", model::own::max_attachments,
                 of_class != nullptr ? "StorageClass " + of_class->name : "PersistentVolume " + disk->name);
}

State state_of(const model::Attachment& attachment) {
  if (attachment.deleted || !attachment.release_reason.empty()) return State::Releasing;
  if (attachment.attached) return State::Ready;
  return attachment.attach_error.empty() ? State::Attaching : State::Failed;
}

}  // namespace

Volume::Volume(const Objects& objects, std::string claim_key)
    : key(std::move(claim_key)),
      claim(objects.cluster.claims.get(key)),
      disk(objects.cluster.volume_of(key)),
      terms(terms_for(objects.cluster, disk)) {
  const auto& cluster = objects.cluster;
  if (claim != nullptr && !objects.is_winding_up())
    owner = owner_among(objects.standby_volumes.in_namespace(claim->ns), claim->labels);
  for (const auto* pod : cluster.users_of(key)) {
    if (pod->node->empty()) continue;
    users.push_back(pod);
    used_on.insert(*pod->node);
  }
  for (const auto* each : cluster.attachments_for(key)) {
    if (is_in_use(cluster, *each)) {
      others.push_back(each);
    } else {
      standbys.push_back({each, state_of(*each)});
    }
  }
  if (disk != nullptr) {
    std::ranges::copy_if(cluster.attachments_of(disk->name), std::back_inserter(others),
                         [&](const auto* each) { return each->claim != key; });
  }
  std::ranges::stable_sort(standbys, {}, [](const Standby& each) {
    return std::tuple(!each.attachment->deleted, each.state, Instant() - each.attachment->created);
  });
}

std::int64_t Volume::quota() const {
  const auto primaries = std::max<std::int64_t>(std::ssize(used_on), 1);
  return std::clamp<std::int64_t>(terms->most_attachments - primaries, 0, owner->replicas);
}

bool Volume::is_settled() const {
  return others.size() == used_on.size() && std::ranges::all_of(others, [&](const model::Attachment* each) {
           return each->attached && !each->deleted && used_on.contains(each->node);
         });
}

bool Volume::has_attachment_on(std::string_view node) const {
  return std::ranges::count(others, node, &model::Attachment::node) +
             std::ranges::count(standbys, node, &Standby::node) >
         0;
}

planner::Names Volume::steered_to() const {
  planner::Names nodes;
  if (!is_served()) return nodes;
  for (const auto* each : others) {
    if (each->attached && !each->deleted && used_on.contains(each->node)) nodes.insert(each->node);
  }
  for (const auto& each : standbys) {
    if (each.state == State::Ready && each.attachment->volume == disk->name) nodes.insert(each.node());
  }
  return nodes;
}

bool is_in_use(const planner::Cluster& cluster, const model::Attachment& attachment) {
  // A retained disk may have been bound to another claim since.
  const auto is_its_claim = [&](const std::string& claim) {
    const auto* disk = cluster.volume_of(claim);
    if (disk == nullptr) return claim == attachment.claim;
    return disk->handle == attachment.handle && disk->driver == attachment.driver;
  };
  const auto uses_it = [&](const model::Pod* pod) {
    return !pod->finished() && std::ranges::any_of(pod->claims, is_its_claim);
  };
  const auto* node = cluster.nodes.get(attachment.node);
  return std::ranges::any_of(cluster.pods_on(attachment.node), uses_it) ||
         (node != nullptr &&
          std::ranges::count(node->volumes, model::unique_volume_name(attachment.handle, attachment.driver)) >
              0);
}

planner::Names claims_on(const planner::Cluster& cluster, std::string_view node) {
  planner::Names claims;
  if (!cluster.settings.standby_volumes) return claims;
  for (const auto* pod : cluster.pods_on(node)) claims.insert(pod->claims.begin(), pod->claims.end());
  for (const auto* each : cluster.attachments_on(node)) {
    if (each->is_own()) claims.insert(each->claim);
  }
  return claims;
}

}  // namespace refit::standbys
