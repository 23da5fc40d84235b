#pragma once

#include <optional>
#include <string>

#include "planner/gate/drain.hpp"

// Pods that an eviction would destroy, and not just move.
namespace refit::gate {

// Why the pod would not come back if it were evicted with the others of `leaving`. Empty if it would, or if
// force allows its loss.
[[nodiscard]] std::string loss_of(const planner::Cluster& cluster, const model::Pod& pod, const Pods& leaving,
                                  const model::DrainOptions& options, const Policies& policies);

// Why the node is to be left in service, if the removal would lose one of its pods.
[[nodiscard]] std::optional<Wait> irreplaceable_pod(const planner::Cluster& cluster, const model::Node& node,
                                                    const Removal& removal, const Policies& policies);

}  // namespace refit::gate
