#pragma once

#include <optional>

#include "planner/gate/wait.hpp"
#include "planner/plan.hpp"

// The part of standby volumes in a pass over one node.
namespace refit::standbys {

// Gives the node the steering labels of the volumes that are attached there, and no others.
void keep_steering_labels(planner::NodePass& pass);

// The keys of the pods' claims that would get standbys if a drain asked.
[[nodiscard]] std::vector<std::string> served_claims(const planner::Cluster& cluster,
                                                     const placement::Pods& pods);

// Set while one of the volumes has no Ready standby, may yet get one, and has time left. No wait outlasts
// `latest`.
[[nodiscard]] std::optional<gate::Wait> await_standbys(planner::NodePass& pass, const planner::Names& held,
                                                       const model::Preparation& preparation, Instant latest);

}  // namespace refit::standbys
