#pragma once

#include "engine/kind.hpp"

namespace refit::kinds {

// Every kind of work. Earlier ones ask the gate first, and `rollout status NAME` assumes the first.
[[nodiscard]] engine::Kinds all();

}  // namespace refit::kinds
