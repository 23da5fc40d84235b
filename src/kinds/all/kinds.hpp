#pragma once

#include "engine/kind.hpp"

namespace refit::kinds {

// Every kind of work. Earlier ones ask the gate first, and `rollout status NAME` assumes the first.
// The last three have no objects, and serve the others. The history must see what all of them have decided.
[[nodiscard]] engine::Kinds all();

}  // namespace refit::kinds
