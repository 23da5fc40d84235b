#pragma once

// The node annotations by which upstream's two APIs say that an object holds the node.

#include "kinds/packages/rollout.hpp"

namespace refit::packages {

// One that the record lacks, as after a takeover, is read as a holder that owns the cordon. A NodeWright is
// read in place of the Skyhook that it has succeeded.
void adopt_holds(const Objects& objects, const model::Node& node, Instant now,
                 std::optional<model::Hold>& hold);
// `hold` may be null.
void mirror_hold(const model::Hold* hold, model::Node& node);

}  // namespace refit::packages
