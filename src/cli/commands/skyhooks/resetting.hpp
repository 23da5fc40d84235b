#pragma once

#include <string>
#include <vector>

#include "cli/commands/skyhooks/node_edit.hpp"
#include "kinds/packages/api/skyhook.hpp"

// What the three reset commands share.
namespace refit::cli {

struct NodeReset {
  std::string skyhook;
  std::string package;  // NAME or NAME:VERSION. Empty for all the Skyhook's keys.
  bool keeps_release = false;

  // Prints the plan, and gives the nodes that have something to reset.
  [[nodiscard]] std::vector<model::Node> plan(Context& context, std::vector<model::Node> nodes) const;
  [[nodiscard]] Result<> apply(Context& context, std::vector<model::Node> nodes) const;
};

// A batch state at its start, with every member written out so that a merge patch clears the old ones.
[[nodiscard]] json::object first_batch_state();

// Puts every compartment back to its first batch, in one patch with `status`. Gives how many there are.
[[nodiscard]] Result<std::size_t> reset_batches(Context& context, std::string_view skyhook,
                                                json::object status = {});

}  // namespace refit::cli
