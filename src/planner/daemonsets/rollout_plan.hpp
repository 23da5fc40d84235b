#pragma once

#include "planner/daemonsets/rollout.hpp"
#include "planner/gate/line.hpp"

namespace refit::daemonsets {

// Keeps the finalizer, picks nodes and reports. Passes over the nodes do the upgrades.
[[nodiscard]] gate::ObjectPlan plan_rollout(const gate::ReconcileInput& input, const Rollout& rollout,
                                            const gate::ObjectMemory& memory);

}  // namespace refit::daemonsets
