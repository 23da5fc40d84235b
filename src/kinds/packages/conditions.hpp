#pragma once

#include <array>
#include <string>
#include <vector>

#include "kinds/packages/batches.hpp"

namespace refit::packages {

// The selected nodes by status, in order of name.
struct NodesByStatus {
  explicit NodesByStatus(const NodeReports& reports);

  [[nodiscard]] const std::vector<std::string>& with(model::Status status) const {
    return names[static_cast<std::size_t>(status)];
  }

  std::array<std::vector<std::string>, model::spellings<model::Status>.size()> names;
};

// What goes into a Skyhook's conditions besides its rollout.
struct Situation {
  const NodesByStatus& by_status;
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
