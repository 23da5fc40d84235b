#pragma once

#include <optional>

#include "planner/gate/drain.hpp"

// The checks between the end of the work and the return of a node's share.
namespace refit::gate {

// Notes what the checks will compare with. Call them before the node is disturbed, and before pods are moved.
void note_daemon_pods(const planner::NodePass& pass, const Policies& policies, model::Hold& hold);
void note_workloads(const planner::NodePass& pass, const Policies& policies, const Pods& to_move,
                    model::Hold& hold);

// Notes a new boot, so that a monitor's report from before it does not count. Call it in every pass.
void note_boot(const planner::NodePass& pass, const Policies& policies, model::Hold& hold);

// Once the noted pods have all started since a reboot, notes them anew, for the next one.
void follow_reboot(const planner::NodePass& pass, const Policies& policies, model::Hold& hold);

// When the soak ends, if one is owed. One that has yet to begin is counted from `now`.
[[nodiscard]] std::optional<Instant> end_of_soak(const Policies& policies, const model::Hold& hold,
                                                 Instant now);

// What keeps the cordon on, or the share taken once it is lifted.
[[nodiscard]] std::optional<Wait> check_release(planner::NodePass& pass, const Policies& policies,
                                                model::Hold& hold);

}  // namespace refit::gate
