#pragma once

#include "engine/controller.hpp"
#include "kinds/packages/skyhook_pass.hpp"
#include "planner/steps/probes.hpp"

namespace refit::packages {

inline constexpr std::string_view verify_sort = "verify";

// Verifies the Skyhook's packages on the node, one after the other, if that is due.
[[nodiscard]] std::optional<Verification> verify(SkyhookPass& work, steps::Probes& probes);

// For `why`, `verify` and `inventory`.
void describe_drift(const Rollouts& rollouts, const model::Node& node, engine::NodeDetails& details);

}  // namespace refit::packages
