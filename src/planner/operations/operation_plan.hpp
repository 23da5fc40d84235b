#pragma once

#include "planner/operations/group_plan.hpp"

namespace refit::operations {

// What the engine has learnt by acting on an Operation.
struct OperationMemory {
  Instant status_due;       // Until then, a status is written only if its phase changes.
  std::string write_error;  // Why the server refused the last write, if it did.
};

struct OperationPlan {
  std::vector<planner::Action> actions;
  bool writes_status = false;
  gate::Choice choice;
  std::size_t members = 0;  // Of the group in hand, which is what a pass costs.
  std::optional<Instant> wake_at;
};

// Starts the Operation, makes its groups in turn, picks their nodes, and reports. Passes over the nodes run
// the tasks.
[[nodiscard]] OperationPlan plan_operation(const Outset& outset, const model::Operation& operation,
                                           const OperationMemory& memory);

}  // namespace refit::operations
