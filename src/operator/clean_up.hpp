#pragma once

#include "operator/options.hpp"

namespace refit::op {

// Asks the running operator to give up its standbys, or all its work, and waits for that. After the time-out
// the error names what is left, and the operator goes back to keeping standbys.
[[nodiscard]] Result<> clean_up(const Options& options, const kube::Connection& connection);

}  // namespace refit::op
