#pragma once

#include "kinds/packages/rollout.hpp"

namespace refit::packages {

// Adds the runtime-required taint, and a record of having done so, if the Skyhook asks for that there.
void add_automatic_taint(const model::Settings& settings, const Rollout& rollout, model::Node& node);

// Whether the node has such a record of the taint.
[[nodiscard]] bool is_automatic(const model::Taint& taint, const model::Node& node);

}  // namespace refit::packages
