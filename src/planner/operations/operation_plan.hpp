#pragma once

#include "planner/operations/group_plan.hpp"

namespace refit::operations {

// Starts the Operation, makes its groups in turn, picks their nodes, and reports. Passes over the nodes run
// the tasks.
[[nodiscard]] gate::ObjectPlan plan_operation(const ReconcileInput& input, const model::Operation& operation,
                                              const gate::ObjectMemory& memory);

}  // namespace refit::operations
