#pragma once

#include <optional>

#include "kinds/standbys/volume.hpp"
#include "planner/core/plan.hpp"

// The part of standby volumes in a pass over one node.
namespace refit::standbys {

// Gives the node the steering labels of the volumes that are attached there, and no others.
void keep_steering_labels(const Objects& objects, planner::NodePass& pass);

// Notes the claims of the leaving pods that get standbys. It waits while one of them has no Ready standby,
// may yet get one, and has time left.
[[nodiscard]] std::optional<model::Wait> await_standbys(const Objects& objects, planner::NodePass& pass,
                                                        const planner::Names& held,
                                                        const planner::Pods& leaving, model::Hold& hold,
                                                        Instant since, Instant latest);

}  // namespace refit::standbys
