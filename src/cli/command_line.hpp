#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace refit::cli {

// Checks flags and the number of arguments against the command table, unless help is asked for.
[[nodiscard]] Result<Invocation> parse_command_line(std::span<const std::string> words);

[[nodiscard]] std::string help_for(const Command& command);

}  // namespace refit::cli
