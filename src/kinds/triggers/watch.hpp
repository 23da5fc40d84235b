#pragma once

#include "engine/explanation.hpp"
#include "kinds/triggers/api/trigger.hpp"

namespace refit::triggers {

inline constexpr std::string_view breaker_reason = "BreakerOpen";
inline constexpr std::string_view needs_person_reason = "NeedsPerson";
inline constexpr std::string_view probe_reason = "ProbeFailing";

// What a pass over a node tells a Trigger.
struct NodeReport {
  engine::Finding finding;
  bool is_candidate = false;  // Only a pick is missing, unless it is held.

  bool operator==(const NodeReport&) const = default;
};

// A Trigger, and its running counts of the fleet.
struct Watch {
  std::shared_ptr<const Trigger> trigger;
  planner::Names selected;
  planner::Names affected;  // The cause holds, and no other work explains it.
  planner::Names held;      // Also by a grant that is on its way.
  planner::Names picked;
  planner::Names residue;               // Nodes that still have its record, its hold or its pods.
  planner::ByName<NodeReport> reports;  // Only of nodes with something to tell.
  Instant breaker_closed;

  // Each returns whether a count has changed.
  bool count(const model::Node& node, const model::Node* granted);
  bool forget(const std::string& node);

  // Empty while the breaker is closed.
  [[nodiscard]] std::string breaker() const;
  // How many more nodes it may hold.
  [[nodiscard]] std::int64_t room(bool under_default) const;
};

using Watches = planner::ByName<Watch>;

// Other work may well bring a condition about, as a driver's upgrade does.
[[nodiscard]] bool is_in_other_hands(const std::optional<model::Hold>& hold, const model::HolderId& trigger);

}  // namespace refit::triggers
