#pragma once

// All that `plan` knows of particular kinds of work, besides what their controllers do. A kind needs nothing
// here unless a webhook of its own, or a real host, plays a part in it.

#include "planner/core/cluster.hpp"
#include "sim/world.hpp"

namespace refit::cli {

// As the operator's webhooks would. Gives their warnings.
[[nodiscard]] Result<std::vector<std::string>> admit_skyhook(const sim::World& world,
                                                             const sim::Object& stored, json::value& object);
[[nodiscard]] model::Pod steered(const sim::World& world, const planner::Cluster& cluster, model::Pod pod);

// Has the world make pods from the templates of the DaemonSets that rollouts name, and takes each validation
// to pass. Gives warnings about changed DaemonSets that would not go through the gate.
[[nodiscard]] std::vector<std::string> prepare_daemon_sets(sim::World& world);

// Takes a Trigger's next attempt to clear its cause, and no other cause to arise. Gives warnings that say so.
[[nodiscard]] std::vector<std::string> assume_repairs(sim::World& world);

// Why each Operation that ended without starting did so, by name. Such a one has no finding on any node.
[[nodiscard]] StringMap refusals_in(const sim::World& world);
// The longest timeout after which some work goes on by itself.
[[nodiscard]] Duration longest_wait_of_work(const sim::World& world);

[[nodiscard]] bool is_held_by_hand(const model::Hold& hold);
[[nodiscard]] bool is_held_for_rollout(const sim::Object& node);

// Takes out of the policies what only monitors can satisfy. Gives a warning for each check that is not quiet.
[[nodiscard]] std::vector<std::string> assume_health(sim::World& world);

}  // namespace refit::cli
