#pragma once

#include <span>

#include "kinds/operations/api/runtime_task.hpp"
#include "planner/core/plan.hpp"

// Which of a task's commands share a pod.
namespace refit::operations {

// The command in hand, and those that can follow it with no look from the operator in between.
[[nodiscard]] std::span<const host::Command> commands_of_pod(const planner::NodePass& pass,
                                                             const Operation& operation,
                                                             const RuntimeTask& task, std::int64_t ask);

}  // namespace refit::operations
