#pragma once

#include "planner/packages/manifests.hpp"

namespace refit::packages {

// The Job that runs what would otherwise be this bare pod.
[[nodiscard]] json::object job_around(json::object pod, const StepOrder& order);

}  // namespace refit::packages
