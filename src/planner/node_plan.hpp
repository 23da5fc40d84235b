#pragma once

#include <optional>
#include <vector>

#include "planner/core/plan.hpp"
#include "planner/daemonsets/node_upgrades.hpp"
#include "planner/holds/node_holds.hpp"
#include "planner/packages/rollout.hpp"

namespace refit::planner {

// Conditional on the node's version. A node's /status takes labels and annotations too, but not its spec.
struct NodePatch {
  json::object body;
  bool to_status = false;  // A strategic patch of /status. Otherwise a merge patch of the Node.
};

struct NodePlan {
  std::optional<NodePatch> patch;
  model::Node intended;         // The node once the patch is stored.
  std::vector<Event> events;    // To send then.
  std::vector<Action> actions;  // Empty while there is an intent to store first.
  std::optional<Instant> wake_at;
  bool waits_for_fleet = false;
  bool waits_for_workloads = false;

  std::optional<gate::Wait> wait;
  std::optional<gate::Wait> refusal;  // What a new holder would be told.
  // Why the server refuses the intent, if it does. No action is taken meanwhile, so no task can say so.
  std::optional<std::string> write_error;
  std::vector<packages::NodeResult> results;
  daemonsets::Reports upgrades;
  holds::Answers hold_answers;  // Empty while there is an intent to store first.
};

// Every decision about one node: each kind of work says what it wants, the gate decides, and the work goes
// on.
[[nodiscard]] NodePlan plan_node(const Cluster& cluster, const gate::Ledger& ledger,
                                 const packages::Rollouts& rollouts,
                                 const daemonsets::Rollouts& daemon_rollouts, const model::Node& node,
                                 const NodeMemory& memory, Instant now);

}  // namespace refit::planner
