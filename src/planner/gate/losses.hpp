#pragma once

#include <optional>
#include <string>

#include "planner/gate/drain.hpp"

// Pods that an eviction or a reboot would destroy, and not just move.
namespace refit::gate {

// Why the pod would not come back if it were lost with the others of `leaving`. Empty if it would, or if
// force allows its loss.
[[nodiscard]] std::string loss_of(const planner::Cluster& cluster, const model::Pod& pod, const Pods& leaving,
                                  const model::DrainOptions& options, const Policies& policies);

// Those that a drain begun at `cordoned` leaves on the node, and that no kubelet would start again.
[[nodiscard]] Pods staying_to_completion(const planner::Cluster& cluster, const model::Node& node,
                                         Instant cordoned);

// Why the node is to be left in service, if the removal would lose one of its pods.
[[nodiscard]] std::optional<Wait> irreplaceable_pod(const planner::Cluster& cluster, const Ledger& ledger,
                                                    const model::Node& node, const Removal& removal);

}  // namespace refit::gate
