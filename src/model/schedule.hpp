#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"

namespace refit::model {

// A stretch of wall-clock time that recurs.
struct Window {
  std::set<int> days;   // Of its start; Monday is 0. Empty means all.
  std::set<int> weeks;  // Of the month: 1 to 5, or -1 for the last. Empty means all.
  std::chrono::minutes start{};
  std::chrono::minutes end{};
  std::string zone;
  bool zone_known = true;  // If not, it never opens.
};

struct Blackout {
  Instant from;
  Instant until;
  std::string reason;
};

struct Opening {
  bool open = true;
  const Blackout* blackout = nullptr;  // The one in force.
  std::optional<Instant> changes;      // When `open` next flips, if that is within a year or so.
};

// When holds may start.
struct Schedule {
  std::vector<Window> windows;  // With none, always.
  std::vector<Blackout> blackouts;

  // From a MaintenancePolicy's spec.
  [[nodiscard]] static Result<Schedule> from_json(JsonView spec);

  [[nodiscard]] Opening at(Instant now) const;
  // Names the windows whose zone is unknown. Empty if there are none.
  [[nodiscard]] std::string unknown_zones() const;
};

}  // namespace refit::model
