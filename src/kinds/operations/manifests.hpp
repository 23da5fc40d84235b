#pragma once

#include "kinds/operations/objects.hpp"
#include "planner/steps/runner.hpp"

// The objects that an Operation makes. Their names follow from what they are for, so a repeated create is
// refused.
namespace refit::operations {

[[nodiscard]] planner::PutObject render_group(const Operation& operation, const PlannedGroup& entry);
[[nodiscard]] planner::PutObject render_task(const RuntimeTaskGroup& group, const std::string& node);
// For the task's attempt in hand, and the commands that share its pod.
[[nodiscard]] steps::StepSpec command_step(const planner::NodePass& pass, const Operation& operation,
                                           const RuntimeTask& task, std::int64_t ask);

[[nodiscard]] planner::PatchObject task_status_patch(const RuntimeTask& task, const TaskStatus& status);

}  // namespace refit::operations
