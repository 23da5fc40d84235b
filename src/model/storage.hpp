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

struct PersistentVolume : Identity {
  Shared<VolumeReach> reach;
  std::string driver;  // Empty unless it is a CSI volume.
  std::string handle;

  [[nodiscard]] static PersistentVolume from_json(JsonView object);
};

struct PersistentVolumeClaim : Identity {
  std::string volume;  // Empty until it is bound.

  [[nodiscard]] static PersistentVolumeClaim from_json(JsonView object);
};

struct CsiNode : Identity {
  // By driver, how many volumes it can attach to the node. Unset if there is no limit.
  std::map<std::string, std::optional<std::int64_t>, std::less<>> drivers;

  [[nodiscard]] static CsiNode from_json(JsonView object);
  [[nodiscard]] std::optional<std::int64_t> limit(std::string_view driver) const;
};

}  // namespace refit::model
