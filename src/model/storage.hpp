#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/meta.hpp"
#include "model/node_affinity.hpp"
#include "model/shared.hpp"

namespace refit::model {

// The nodes from which a volume can be reached.
struct VolumeReach {
  NodeAffinity affinity;
  std::vector<Requirement> zones;  // From its zone and region labels, which older provisioners write.

  [[nodiscard]] bool everywhere() const { return !affinity.terms && zones.empty(); }
  [[nodiscard]] bool includes(const StringMap& node_labels) const;
};

// An admin's word that a disk can be attached to several nodes at once, as it was written.
struct Sharing {
  std::string max_attachments;
  std::string access_mode;

  [[nodiscard]] static Shared<Sharing> from_json(JsonView object);
};

struct PersistentVolume : Identity {
  Shared<VolumeReach> reach;
  std::string driver;  // Empty unless it is a CSI volume.
  std::string handle;
  std::string claim;  // Its key.
  Shared<std::string> storage_class;
  Shared<Sharing> sharing;

  [[nodiscard]] static PersistentVolume from_json(JsonView object);
};

// A standby whose creation has been decided on, and may have been sent.
struct PendingStandby {
  static constexpr std::string_view annotation = "refit.dev/pending-standby";

  std::string node;
  Instant since;

  [[nodiscard]] std::string text() const { return fmt::format("{}@{}", node, format_time(since)); }
  bool operator==(const PendingStandby&) const = default;
};

struct PersistentVolumeClaim : Identity {
  static constexpr std::string_view standby_finalizer = "refit.dev/standby";

  std::string volume;  // Empty until it is bound.
  Shared<StringMap> labels;
  Shared<std::vector<std::string>> finalizers;
  Shared<std::optional<PendingStandby>> pending_standby;
  bool deleting = false;
  bool resizing = false;

  [[nodiscard]] static PersistentVolumeClaim from_json(JsonView object);
  [[nodiscard]] bool has_standby_finalizer() const;
};

struct StorageClass : Identity {
  Shared<Sharing> sharing;

  [[nodiscard]] static StorageClass from_json(JsonView object) {
    return {Identity::from_json(object), Sharing::from_json(object)};
  }
};

struct CsiDriver : Identity {
  bool attaches = true;

  [[nodiscard]] static CsiDriver from_json(JsonView object) {
    return {Identity::from_json(object), object["spec"]["attachRequired"].boolean(true)};
  }
};

struct CsiNode : Identity {
  // By driver, how many volumes it can attach to the node. Unset if there is no limit.
  std::map<std::string, std::optional<std::int64_t>, std::less<>> drivers;

  [[nodiscard]] static CsiNode from_json(JsonView object);
  [[nodiscard]] std::optional<std::int64_t> limit(std::string_view driver) const;
};

}  // namespace refit::model
