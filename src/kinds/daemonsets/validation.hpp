#pragma once

#include <string>

#include "kinds/daemonsets/rollout.hpp"

namespace refit::daemonsets {

[[nodiscard]] gate::Pods validators_on(const planner::NodePass& pass, const Rollout& rollout);

// Why the node does not pass the rollout's validation. Empty if it does.
[[nodiscard]] std::string validation_fault(const planner::NodePass& pass, const Rollout& rollout,
                                           const UpgradeRecord& record);

// The validators that predate the restart, and that a DaemonSet would make again if they were deleted.
[[nodiscard]] gate::Pods validators_to_rerun(const planner::NodePass& pass, const Rollout& rollout,
                                             const UpgradeRecord& record);

}  // namespace refit::daemonsets
