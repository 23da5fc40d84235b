#pragma once

#include <string>
#include <vector>

// What an Operation is to do, and where.
#include "kinds/operations/objects.hpp"

namespace refit::operations {

// In the order in which they run.
[[nodiscard]] std::vector<PlannedGroup> workflow_of(const Operation& operation);

// UIDs by name.
[[nodiscard]] StringMap control_plane_of(const planner::Cluster& cluster);
// Whether the group is for nodes like this one, its Head or Tail filter apart.
[[nodiscard]] bool in_scope(const Operation& operation, const GroupSpec& spec, const model::Node& node);
// Those that the group would have if it started now.
[[nodiscard]] StringMap members_for(const planner::Cluster& cluster, const Operation& operation,
                                    const GroupSpec& spec);
// Says so if a selector of the admin's leaves the group no node. Otherwise empty.
[[nodiscard]] std::string empty_selection(const planner::Cluster& cluster, const Operation& operation,
                                          const GroupSpec& spec);

[[nodiscard]] bool takes_holds(const Operation& operation, const GroupSpec& spec);
// Whether a built-in plan's group would change nothing on the node.
[[nodiscard]] bool needs_nothing(const Objects& objects, const Operation& operation, const GroupSpec& spec,
                                 const model::Node& node);

// The holder of the node that the Operation's own author made, if any.
[[nodiscard]] std::optional<model::HolderId> lender_of(const planner::Cluster& cluster,
                                                       const Operation& operation, std::string_view node);

// The built-in Operation that this one must wait for, if any.
[[nodiscard]] const Operation* built_in_ahead_of(const Objects& objects, const Operation& operation);

}  // namespace refit::operations
