#pragma once

#include <string>
#include <vector>

#include "kinds/operations/matching.hpp"
#include "planner/core/plan.hpp"
#include "planner/gate/picker.hpp"

namespace refit::operations {

using gate::ReconcileInput;

// How a group, or an Operation, stands.
struct Report {
  RunStatus run;
  std::string reason;  // For its Ready condition.
  std::string message;
  std::vector<model::Condition> conditions;  // The others, each only while it is true.

  void fail(std::string error_reason, std::string error_message);
  // `counts` are the members that only its kind has.
  [[nodiscard]] json::object to_json(const model::Meta& object, JsonView stored, json::object counts,
                                     Instant now) const;
};

inline constexpr std::string_view joined_late_condition = "NodesJoinedLate";
inline constexpr std::string_view no_nodes_condition = "NoNodeSelected";
inline constexpr std::string_view no_nodes_reason = "SelectorMatchesNoNode";

struct GroupPlan {
  Report report;
  json::object counts;
  std::vector<planner::Action> actions;
  gate::Choice choice;
};

// For a group that has started. With `picks` off, no task is created.
[[nodiscard]] GroupPlan plan_group(const ReconcileInput& input, const Objects& objects,
                                   const Operation& operation, const RuntimeTaskGroup& group, bool picks);

// The request for a task can land after its node has gone, and its group has ended without it.
void close_late_tasks(const Objects& objects, const Operation& operation,
                      std::vector<planner::Action>& actions);

}  // namespace refit::operations
