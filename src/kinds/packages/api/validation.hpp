#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kinds/packages/api/skyhook.hpp"

// The admission rules. Those that need only the object are already in its `problem`, when it is read.
namespace refit::packages {

// Gives Skyhook::problem.
[[nodiscard]] Result<> check_skyhook(const Skyhook& skyhook);
// Refuses an update that gives the annotation a bad value, even if it leaves the spec alone.
[[nodiscard]] Result<> check_group_change(JsonView old_object, JsonView new_object);
// From the spec as it was written, since reading drops a tag.
[[nodiscard]] Result<> check_nodewright_images(JsonView spec);
// Refuses an edit to a superseded Skyhook that would have no effect.
[[nodiscard]] Result<> check_still_editable(JsonView old_object, JsonView new_object);

// The rule that is checked last, since it needs a read.
[[nodiscard]] Result<> check_policy_exists(const Skyhook& skyhook, bool exists);

// Whether an update leaves the spec alone. It must be let through whatever rules the spec breaks, or a
// stored Skyhook that has become invalid could be neither paused nor rid of its finalizer.
[[nodiscard]] bool keeps_spec(JsonView old_object, JsonView new_object);

// The packages of `before` whose entries must be gone from its nodes for the update to be allowed.
// If there are none, check_skyhook_update() needs no nodes read.
[[nodiscard]] std::vector<const Package*> packages_that_must_be_gone(const Skyhook& before,
                                                                     const Skyhook& after);

// Refuses an update that would strand an installed package. `is_gone` says whether no node that `before`
// selects has an entry for the package. The value is the warnings.
[[nodiscard]] Result<std::vector<std::string>> check_skyhook_update(
    const Skyhook& before, const Skyhook& after, const std::function<bool(const Package&)>& is_gone);

// `users` are the names of the Skyhooks that name the policy.
[[nodiscard]] Result<> check_policy_deletion(std::string_view policy, std::vector<std::string> users);

[[nodiscard]] bool is_package_name(const std::string& name);

}  // namespace refit::packages
