#pragma once

#include <optional>

#include "model/neighbours.hpp"
#include "planner/core/plan.hpp"
#include "planner/gate/ledger.hpp"

// The cordon and what goes with it, and who else has a say in it.
namespace refit::gate {

// The policies' hold.labels. One that anything selects nodes by is left out, with a Warning: a held node
// would leave its budget or its work.
[[nodiscard]] StringMap labels_for_hold(planner::NodePass& pass, const Policies& policies);
// Cordons the node and holds autoscalers off, noting in the record what there is to undo or compare with.
void place_cordon(model::Node& node, StringMap labels, model::Hold& hold);
// Undoes that. The cordon itself stays if it is someone else's.
void undo_cordon(model::Node& node, model::Hold& hold);

// A mark that goes and comes back is a new claim.
void forget_lifted_marks(const model::Node& node, model::Hold& hold);
// The mark of another tool that has taken the node since the hold began, or null.
[[nodiscard]] const model::NeighbourMark* newer_claim(const model::Node& node, const model::Hold& hold);
// If another tool is in the middle of disrupting the node. `hold` is null unless one is open.
[[nodiscard]] std::optional<Wait> work_of_neighbour(const model::Node& node, const model::Hold* hold);
}  // namespace refit::gate
