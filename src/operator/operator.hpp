#pragma once

#include "operator/options.hpp"

namespace refit::op {

// Runs until SIGTERM or SIGINT. It fails if it cannot start, or if it loses the Lease.
[[nodiscard]] Result<> run_operator(const Options& options);

}  // namespace refit::op
