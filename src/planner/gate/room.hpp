#pragma once

#include <optional>

#include "planner/gate/drain.hpp"
#include "planner/gate/ledger.hpp"

// The fit check, as the gate asks for it.
namespace refit::gate {

// The strictest that the node's policies ask for. With no policy, Warn.
[[nodiscard]] model::FitCheck fit_check_of(const Ledger& ledger, const Standing& standing);

// Why the node's pods would find no room, with the held nodes and `next_in_line` out of use. Empty if they
// would, or if that cannot be known.
[[nodiscard]] std::optional<Wait> lack_of_room(const planner::Cluster& cluster, const Ledger& ledger,
                                               const model::Node& node,
                                               const planner::Names& next_in_line = {},
                                               const PodFilter& filter = {});

}  // namespace refit::gate
