#pragma once

#include <set>

#include "planner/placement/board.hpp"

// Where many nodes are drained at once, placing all their pods for each check would cost the square of the
// fleet. Most of those pods can only take up room, so it is enough to show that there is room to spare.
namespace refit::placement {

// The nodes with a pod that could keep one of `pods` off a node in another way than by its requests.
[[nodiscard]] std::set<const Site*> sites_with_peers(const Board& board, const Pods& pods);

// Whether some node would still take the pod, wherever pods that together request `crowd` had landed.
[[nodiscard]] bool outlasts(const Board& board, const model::Pod& pod, const model::Resources& crowd);

}  // namespace refit::placement
