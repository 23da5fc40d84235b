#pragma once

#include <optional>
#include <vector>

#include "planner/core/plan.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::engine {

// Conditional on the node's version. A node's /status takes labels and annotations too, but not its spec.
struct NodePatch {
  json::object body;
  bool to_status = false;  // A strategic patch of /status. Otherwise a merge patch of the Node.
};

struct NodePlan {
  std::optional<NodePatch> patch;
  model::Node intended;                  // The node once the patch is stored.
  std::vector<planner::Event> events;    // To send then.
  std::vector<planner::Action> actions;  // Empty while there are records to store first.
  std::optional<Instant> wake_at;
  bool waits_for_fleet = false;
  bool waits_for_workloads = false;

  std::vector<gate::Claim> claims;
  std::optional<gate::Wait> wait;
  std::optional<gate::Wait> refusal;  // What a new holder would be told.
  // Why the server refuses those records, if it does. No action is taken meanwhile.
  std::optional<std::string> write_error;
  bool changes_records = false;  // The patch has more than conditions.
};

class Manager;

// Every decision about one node: each kind of work says what it wants, the gate decides, and the work goes
// on. The controllers and the gate's state keep what it finds out. Nothing is sent.
[[nodiscard]] NodePlan plan_node(Manager& manager, const model::Node& node, const planner::NodeMemory& memory,
                                 bool afresh = true);

}  // namespace refit::engine
