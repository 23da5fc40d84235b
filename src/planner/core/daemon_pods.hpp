#pragma once

#include <string>
#include <vector>

#include "planner/core/plan.hpp"

// How a DaemonSet stands on one node, for the gate's release check and for DaemonSet rollouts alike.
namespace refit::planner {

[[nodiscard]] std::vector<const model::Pod*> daemon_pods(const NodePass& pass, const model::DaemonSet& set);

// What follows "DaemonSet NAME" to say why it is not ready on the node. Empty if it is, or has no business
// there. `hold` may be null. The revision is not looked at. Where a hold has disturbed the node, the pod must
// stay ready for its minReadySeconds, and the pass notes on the node when that began.
[[nodiscard]] std::string daemon_set_fault(NodePass& pass, const model::DaemonSet& set,
                                           const model::Hold* hold);

// Removes those notes, for a node that is not held.
void forget_ready_pods(NodePass& pass);

}  // namespace refit::planner
