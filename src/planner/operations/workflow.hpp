#pragma once

#include <string>
#include <vector>

#include "planner/core/cluster.hpp"

// What an Operation is to do, and where.
namespace refit::operations {

// In the order in which they run.
[[nodiscard]] std::vector<model::PlannedGroup> workflow_of(const model::Operation& operation);

// UIDs by name.
[[nodiscard]] StringMap control_plane_of(const planner::Cluster& cluster);
// Whether the group is for nodes like this one, its Head or Tail filter apart.
[[nodiscard]] bool in_scope(const model::Operation& operation, const model::GroupSpec& spec,
                            const model::Node& node);
// Those that the group would have if it started now.
[[nodiscard]] StringMap members_for(const planner::Cluster& cluster, const model::Operation& operation,
                                    const model::GroupSpec& spec);
// Says so if a selector of the admin's leaves the group no node. Otherwise empty.
[[nodiscard]] std::string empty_selection(const planner::Cluster& cluster, const model::Operation& operation,
                                          const model::GroupSpec& spec);

[[nodiscard]] bool takes_holds(const model::Operation& operation, const model::GroupSpec& spec);
// Whether a built-in plan's group would change nothing on the node.
[[nodiscard]] bool needs_nothing(const planner::Cluster& cluster, const model::Operation& operation,
                                 const model::GroupSpec& spec, const model::Node& node);

// Why no command can start on the node, if there is a reason.
[[nodiscard]] std::optional<gate::Wait> unfit_for_commands(const planner::Cluster& cluster,
                                                           const model::Node& node);
// The holder of the node that the Operation's own author made, if any.
[[nodiscard]] std::optional<model::HolderId> lender_of(const planner::Cluster& cluster,
                                                       const model::Operation& operation,
                                                       std::string_view node);

// The built-in Operation that this one must wait for, if any.
[[nodiscard]] const model::Operation* built_in_ahead_of(const planner::Cluster& cluster,
                                                        const model::Operation& operation);

}  // namespace refit::operations
