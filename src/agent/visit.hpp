#pragma once

#include <span>
#include <string_view>

#include "agent/output.hpp"

namespace refit::agent {

// Answers `refit-agent visit ROOT_MOUNT COPY_DIR PART`: waits for the part's turn, and runs it. Says how it
// went in `log`, and gives the exit code. Changes this process's root.
[[nodiscard]] int serve_part(std::span<const std::string_view> arguments, const TerminationLog& log);

}  // namespace refit::agent
