#pragma once

#include "engine/explanation.hpp"
#include "engine/object_plan.hpp"
#include "kinds/operations/group_plan.hpp"

namespace refit::operations {

// Starts the Operation, makes its groups in turn, picks their nodes, and reports. Passes over the nodes run
// the tasks.
[[nodiscard]] engine::ObjectPlan plan_operation(const ReconcileInput& input, const Objects& objects,
                                                const Operation& operation);

[[nodiscard]] engine::Explanation explain(const ReconcileInput& input, const Objects& objects,
                                          const Operation& operation, const engine::Scope& scope);

}  // namespace refit::operations
