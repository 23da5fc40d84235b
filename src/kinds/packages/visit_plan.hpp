#pragma once

#include "kinds/packages/skyhook_pass.hpp"

namespace refit::packages {

using VisitPlan = std::vector<PartOrder>;

// Every stage that could run on the node without the gate acting in between, each after those that it needs.
// With an `interrupter`, whose interrupt has begun, that comes first. The gate must have answered.
[[nodiscard]] VisitPlan plan_visit(const SkyhookPass& work, const Package* interrupter);
[[nodiscard]] std::string digest_of(const VisitPlan& plan);

}  // namespace refit::packages
