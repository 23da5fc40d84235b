#pragma once

#include "scene.hpp"

// Each of these adds its objects to the scene, and offers what can happen to them.
namespace refit::simulation {

void add_fleet(Scene& scene);
void add_workloads(Scene& scene);
void add_policies(Scene& scene);

// A dead node uses one of each budget, which is no fault of the gate's.
void leave_room_for_sick_node(Scene& scene);
// For when all is quiet: a domain may be larger than a budget, or have two control-plane nodes, or all the
// nodes that a guarded service can run on.
void part_domains_that_cannot_go_together(Scene& scene);
void heal_sick_node(Scene& scene);
// Changes what containers do while faults last. Call it for every launch.
[[nodiscard]] sim::Behaviour container_faults(Scene& scene);

}  // namespace refit::simulation
