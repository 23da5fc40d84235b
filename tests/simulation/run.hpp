#pragma once

#include "scene.hpp"

namespace refit::simulation {

// The same seed gives the same run. The trace goes to standard output.
[[nodiscard]] Outcome run_seed(std::uint64_t seed, bool tracing);

}  // namespace refit::simulation
