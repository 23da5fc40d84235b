#pragma once

#include <string>
#include <vector>

#include "kinds/standbys/standby_volume.hpp"
#include "planner/core/cluster.hpp"

namespace refit::standbys {

// The kind's objects, as the API server has them, in their cluster.
struct Objects {
  const planner::Cluster& cluster;
  planner::Store<StandbyVolume> standby_volumes;
  bool was_just_winding_up = false;

  // Whether Refit is being uninstalled, or the feature turned off.
  [[nodiscard]] bool is_winding_up() const {
    return was_just_winding_up || cluster.config_map(model::own::release_standbys) != nullptr;
  }
};

// In the order in which standbys are given up.
enum class State : std::uint8_t { Releasing, Failed, Attaching, Ready };

// An attachment that Refit made, and that nothing on its node uses.
struct Standby {
  const model::Attachment* attachment = nullptr;
  State state = State::Attaching;

  [[nodiscard]] const std::string& node() const { return attachment->node; }
  [[nodiscard]] const std::string& error() const {
    return attachment->deleted ? attachment->detach_error : attachment->attach_error;
  }
};

// What the admin allows for a disk.
struct Terms {
  std::int64_t most_attachments = 0;
  std::string access_mode;
};

// One claim, and all that is attached for it. It holds until the cluster changes.
struct Volume {
  Volume(const Objects& objects, std::string claim_key);

  std::string key;
  // Each may be null.
  const model::PersistentVolumeClaim* claim;
  const model::PersistentVolume* disk;
  const StandbyVolume* owner = nullptr;
  Result<Terms> terms;  // Or why it can have no standby.

  planner::Pods users;                           // Those on a node.
  planner::Names used_on;                        // Their nodes.
  std::vector<Standby> standbys;                 // The first to give up comes first.
  std::vector<const model::Attachment*> others;  // Primaries, old and new. Only Kubernetes deletes these.

  // Whether standbys may exist at all.
  [[nodiscard]] bool is_served() const {
    return owner != nullptr && terms && !claim->deleting && !claim->resizing;
  }
  // How many standbys it should have, when it should have any. It must be served.
  [[nodiscard]] std::int64_t quota() const;
  // Every pod's node has it attached, and no former node still does.
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] bool has_attachment_on(std::string_view node) const;
  // The nodes that should have its steering label.
  [[nodiscard]] planner::Names steered_to() const;
};

// Whether a pod on the attachment's node uses its disk, or the Node lists it. Refit must have made it.
[[nodiscard]] bool is_in_use(const planner::Cluster& cluster, const model::Attachment& attachment);
// The keys of the claims that have a pod or a standby on the node.
[[nodiscard]] planner::Names claims_on(const planner::Cluster& cluster, std::string_view node);

}  // namespace refit::standbys

template <>
inline constexpr auto refit::model::spellings<refit::standbys::State> =
    refit::model::spelled("Releasing", "Failed", "Attaching", "Ready");
