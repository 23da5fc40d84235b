#pragma once

#include <string>
#include <vector>

#include "kinds/standbys/volume.hpp"

namespace refit::standbys {

// From the most pressing to the least.
enum class Verdict : std::uint8_t {
  WriteRefused,
  DetachStuck,
  AttachFailed,
  NotShareable,
  NoEligibleNode,
  AwaitingPrimary,
  Attaching,
  // All is as it should be.
  Unused,
  AwaitingDrain,
  Ready,
};

// How one volume stands.
struct Report {
  struct Entry {
    std::string node;
    State state = State::Attaching;
    std::string error;

    [[nodiscard]] json::object to_json() const;
    bool operator==(const Entry&) const = default;
  };

  std::string owner;  // The key of its StandbyVolume. Empty if it has none, and is only being cleared up.
  Verdict verdict = Verdict::Ready;
  std::string message;
  planner::Names primaries;
  std::vector<Entry> standbys;  // In order of node.
  planner::Names steered_to;

  [[nodiscard]] static Report of(const Volume& volume);
  bool operator==(const Report&) const = default;
};

// By claim.
using Reports = planner::ByName<Report>;

[[nodiscard]] json::object render_status(const StandbyVolume& object, const Reports& reports, Instant now);

}  // namespace refit::standbys

template <>
inline constexpr auto refit::model::spellings<refit::standbys::Verdict> =
    refit::model::spelled("WriteRefused", "DetachStuck", "AttachFailed", "NotShareable", "NoEligibleNode",
                          "AwaitingPrimary", "Attaching", "Unused", "AwaitingDrain", "Ready");
