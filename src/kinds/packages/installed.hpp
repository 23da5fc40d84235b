#pragma once

#include "kinds/packages/rollout.hpp"

// What a node's keys say of its packages, for the history and the inventory.
namespace refit::packages {

[[nodiscard]] std::vector<model::HolderId> at_work_on(const Rollouts& rollouts, const model::Node& node);
// By "SKYHOOK/PACKAGE". A version that is part-way has its stage after it. Returns whether none is.
bool add_package_versions(const Rollouts& rollouts, const model::Node& node, const model::HolderId* only,
                          StringMap& versions);

}  // namespace refit::packages
