#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kinds/packages/rollout.hpp"
#include "planner/core/plan.hpp"

// How a NodeWright takes the place of the Skyhook of its name, at any point of a rollout.
namespace refit::packages {

// The object to roll out under this name, or null. It has the Skyhook's status until that has been copied,
// and a problem while it is unclear which of the two is the newer.
[[nodiscard]] std::shared_ptr<const Skyhook> object_to_roll_out(const Objects& objects,
                                                                std::string_view name);

// The next writes that retire a shadowed Skyhook. Empty when there are none left.
[[nodiscard]] std::vector<planner::Action> plan_succession(const planner::Cluster& cluster,
                                                           const Objects& objects, const std::string& name,
                                                           Instant now);

// The node with each rollout's keys under its own prefix and none under the other. Empty if it is so already.
[[nodiscard]] std::optional<model::Node> with_state_moved(const Rollouts& rollouts, const model::Node& node);

}  // namespace refit::packages
