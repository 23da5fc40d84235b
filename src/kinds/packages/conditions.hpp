#pragma once

#include <string>
#include <vector>

#include "kinds/packages/batches.hpp"

namespace refit::packages {

// What goes into a Skyhook's conditions besides its rollout.
struct Situation {
  const BatchDecision& decision;
  model::Status status;
  std::string write_error;
  std::string truncation;  // What was left out of the status for its size.
};

// The whole of status.conditions. Those of other writers are kept.
[[nodiscard]] json::array render_conditions(const Rollout& rollout, const Situation& situation, Instant now);

// The reason and the text of the event, for a deletion that cannot go on.
[[nodiscard]] std::pair<std::string_view, std::string> deletion_block_event(const Skyhook& skyhook,
                                                                            DeletionBlock block);

}  // namespace refit::packages
