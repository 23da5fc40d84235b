#pragma once

#include <string>

#include "kinds/packages/rollout.hpp"
#include "planner/gate/picker.hpp"

namespace refit::packages {

struct BatchDecision : gate::Choice {
  Batches batches;
  bool judged = false;
  std::map<std::size_t, std::string> halts;  // By compartment: why it starts no new batch, for the admin.
};

// The size of the batch after the one that `state` describes.
[[nodiscard]] std::int64_t next_batch_size(const Strategy& strategy, const BatchState& state,
                                           std::int64_t nodes, std::int64_t limit);

// Retires finished members, judges finished batches and, if `may_pick`, picks nodes. It starts from
// `stored` and changes nothing, so a decision that is not stored is simply made again.
[[nodiscard]] BatchDecision decide_batches(const gate::ReconcileInput& input, const Rollouts& all,
                                           const Rollout& rollout, Batches stored, bool may_pick);

}  // namespace refit::packages
