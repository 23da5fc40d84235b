#pragma once

#include "planner/gate/ledger.hpp"

// Which busy nodes are closed to new work ahead of their turn.
namespace refit::gate {

// Whether one of the policies asks for that, and none forbids it.
[[nodiscard]] bool reserves(const Policies& policies);
// Not if anyone else has a say in its cordon.
[[nodiscard]] bool can_be_reserved(const model::Node& node);

struct ReservePlan {
  planner::Names to_reserve;
  planner::Names to_reopen;
  bool is_stalled = false;  // An idle node has been reopened, as no share has come free for long.
  std::optional<Instant> wake_at;
};

// No more are closed if it `was_stalled`, as each would only fall idle and be reopened.
[[nodiscard]] ReservePlan plan_reserve(const planner::Cluster& cluster, const Ledger& ledger, Instant now,
                                       bool was_stalled);

}  // namespace refit::gate
