#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/core/plan.hpp"
#include "planner/gate/line.hpp"
#include "planner/packages/rollout.hpp"

namespace refit::packages {

// At most one of the two patches is set. Both are merge patches, conditional on the Skyhook's version.
struct RolloutPlan {
  std::optional<json::object> object_patch;
  std::optional<json::object> status_patch;
  std::vector<planner::Action> actions;
  std::vector<planner::Event> events;  // Sent once the status is stored.
  std::vector<std::string> picked;
  std::vector<gate::Queue> queues;      // Nodes that would be picked now, but for the gate.
  planner::ByName<gate::Wait> misfits;  // To add to the rollout's.
  bool status_checked = false;  // It was compared with every node's report, whether or not it changes.
  std::optional<Instant> wake_at;
};

// Every selected node must have reported.
[[nodiscard]] RolloutPlan plan_rollout(const planner::Cluster& cluster, const gate::Ledger& ledger,
                                       const Rollouts& all, const Rollout& rollout,
                                       const gate::ObjectMemory& memory, Instant now);

}  // namespace refit::packages
