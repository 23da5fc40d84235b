#pragma once

#include <span>

#include "agent/output.hpp"

namespace refit::agent {

// `probe ROOT_MOUNT REQUEST`: looks at the host again and again, until it has news to leave in the log.
[[nodiscard]] Result<> serve_probe(std::span<const std::string_view> arguments, const TerminationLog& log);

}  // namespace refit::agent
