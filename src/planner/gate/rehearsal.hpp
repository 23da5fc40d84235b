#pragma once

#include <optional>

#include "planner/gate/wait.hpp"
#include "planner/plan.hpp"

namespace refit::gate {

// Has the server try the pod, or a Job's pod, as a dry run. Pod Security, a quota or a webhook would
// otherwise refuse it only once the node was drained. Empty once it is known to pass.
[[nodiscard]] std::optional<Wait> rehearse(planner::NodePass& pass, planner::CreatePod pod);

}  // namespace refit::gate
