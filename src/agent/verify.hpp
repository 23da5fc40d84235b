#pragma once

#include <span>

#include "agent/output.hpp"

namespace refit::agent {

// `verify ROOT_MOUNT COPY_DIR MODE...`: runs a package's checks, compares its root_dir with the host, and
// leaves a JSON list of what no longer holds in the log. It writes only to the copy, which it then removes.
[[nodiscard]] Result<> serve_verify(std::span<const std::string_view> arguments, const TerminationLog& log);

}  // namespace refit::agent
