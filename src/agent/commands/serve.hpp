#pragma once

#include <span>
#include <string_view>

#include "agent/output.hpp"

namespace refit::agent {

// Answers `refit-agent command ROOT_MOUNT [PART] REQUEST`, from the journal if it can. A part waits for its
// turn. Writes the result to `log`, and gives the exit code. Changes this process's root.
[[nodiscard]] int serve_command(std::span<const std::string_view> arguments, const TerminationLog& log);

}  // namespace refit::agent
