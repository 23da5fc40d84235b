#pragma once

#include <string>
#include <vector>

#include "planner/gate/prospects.hpp"
#include "planner/packages/rollout.hpp"

namespace refit::packages {

struct BatchDecision : gate::Choice {
  model::Batches batches;
  bool judged = false;
  std::vector<std::string> halts;  // Why compartments start no new batch, for the admin.
};

// The size of the batch after the one that `state` describes.
[[nodiscard]] std::int64_t next_batch_size(const model::Strategy& strategy, const model::BatchState& state,
                                           std::int64_t nodes, std::int64_t limit);

// Retires finished members, judges finished batches and, if `may_pick`, picks nodes. It starts from
// `stored` and changes nothing, so a decision that is not stored is simply made again.
[[nodiscard]] BatchDecision decide_batches(const planner::Cluster& cluster, const gate::Ledger& ledger,
                                           const Rollouts& all, const Rollout& rollout, model::Batches stored,
                                           bool may_pick, Instant now);

}  // namespace refit::packages
