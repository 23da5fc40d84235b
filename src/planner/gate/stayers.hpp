#pragma once

#include <vector>

#include "planner/gate/drain.hpp"

// Pods that a drain leaves on the node. No eviction asks their PodDisruptionBudgets, so the gate does.
namespace refit::gate {

// Those whose budget could not bear the node going down now, with the held nodes that go before it.
[[nodiscard]] std::vector<Obstacle> guarded_stayers(const planner::Cluster& cluster, const Ledger& ledger,
                                                    const model::Node& node, const model::Hold& hold);

}  // namespace refit::gate
