#pragma once

#include "base/time.hpp"
#include "model/node.hpp"
#include "planner/core/store.hpp"

namespace refit::cli {

struct VisitFilter {
  std::string node;  // Empty means all.
  Instant since;     // Those that had not ended by then.
};

// What `history -o json` prints, the oldest first: from the history's ConfigMaps, and from the trails on
// nodes.
[[nodiscard]] json::object visit_history(const planner::ByName<json::value>& pages,
                                         const planner::Store<model::Node>& nodes, const VisitFilter& filter);

// A time, or a duration before now.
[[nodiscard]] Result<Instant> parse_since(std::string_view text, Instant now);

}  // namespace refit::cli
