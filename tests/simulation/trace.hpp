#pragma once

#include <string>

#include "sim/store.hpp"

namespace refit::simulation {

// One line on what a person would care about in a change. Empty if there is nothing.
[[nodiscard]] std::string describe(const sim::Change& change);

}  // namespace refit::simulation
