#pragma once

#include <string>

#include "model/meta.hpp"
#include "model/selector.hpp"

namespace refit::standbys {

enum class StandbyTime : std::uint8_t { BeforeDrain, Always };
enum class Steering : std::uint8_t { None, Prefer };

// Has the disks of some claims attached to the nodes that their pods might move to.
struct StandbyVolume : model::Meta {
  static constexpr std::string_view kind = "StandbyVolume";
  static constexpr std::string_view plural = "standbyvolumes";

  model::Selector claims;
  std::int64_t replicas = 1;
  bool always = false;  // Otherwise only ahead of a drain.
  bool steers = true;
  Duration prepare_timeout{};
  Duration idle{};
  std::string problem;  // Empty if it is valid.
  json::value status;

  // Never fails: an invalid one has a `problem`.
  [[nodiscard]] static StandbyVolume from_json(JsonView object);
};

// The oldest of a namespace's that selects a claim with these labels. Null if none does.
[[nodiscard]] const StandbyVolume* owner_among(const std::vector<const StandbyVolume*>& all,
                                               const StringMap& claim_labels);

// A preferred scheduling term for the nodes to which a PersistentVolume is attached.
[[nodiscard]] json::object steering_term(std::string_view volume);

}  // namespace refit::standbys

template <>
inline constexpr auto refit::model::spellings<refit::standbys::StandbyTime> =
    refit::model::spelled("BeforeDrain", "Always");
template <>
inline constexpr auto refit::model::spellings<refit::standbys::Steering> =
    refit::model::spelled("None", "Prefer");
