#pragma once

#include "operator/options.hpp"

// `operator` is a keyword, so this folder's namespace is `op`.
namespace refit::op {

// Runs until SIGTERM or SIGINT. It fails if it cannot start, or if it loses the Lease.
[[nodiscard]] Result<> run_operator(const Options& options);

}  // namespace refit::op
