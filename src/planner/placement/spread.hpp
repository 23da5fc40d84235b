#pragma once

#include <cstdint>
#include <vector>

#include "planner/placement/board.hpp"

namespace refit::placement {

// How the pods that one topology spread constraint selects are spread.
struct Spread {
  const model::SpreadConstraint* constraint = nullptr;
  const Domains* domains = nullptr;
  std::vector<std::int64_t> pods;  // By domain.
  std::int64_t minimum = 0;
  bool selects_self = false;

  // The node must have the topology key.
  [[nodiscard]] std::int64_t pods_at(const Site& site) const { return pods[domains->of(site)]; }
};

// For either list of the pod's constraints. A node counts only if it has the keys of the whole list.
[[nodiscard]] std::vector<Spread> measure_spread(const Board& board, const model::Pod& pod,
                                                 const std::vector<model::SpreadConstraint>& constraints);
[[nodiscard]] bool has_every_key(const std::vector<Spread>& spreads, const Site& site);

}  // namespace refit::placement
