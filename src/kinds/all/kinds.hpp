#pragma once

#include "engine/kind.hpp"

namespace refit::kinds {

// Every kind of work. An earlier one has an earlier call on the gate, and a bare name is one of the first's.
[[nodiscard]] engine::Kinds all();

}  // namespace refit::kinds
