#pragma once

#include <optional>

#include "planner/gate/drain.hpp"

// A pod is gone before its CSI volumes are unmounted, and a reboot in between can leave a disk dirty or
// stuck.
namespace refit::gate {

void note_volumes(const planner::Cluster& cluster, const Pods& leaving, model::Hold& hold);

// Call it once the pods are gone. If the wait has lasted too long, it ends with a Warning on `holder`.
[[nodiscard]] std::optional<Wait> await_unmounts(planner::NodePass& pass, const model::HolderId& holder,
                                                 model::Hold& hold);

}  // namespace refit::gate
