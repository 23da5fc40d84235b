#pragma once

#include <span>
#include <string_view>

#include "base/host_command.hpp"

namespace refit::agent {

// Answers `refit-agent command ROOT_MOUNT REQUEST`, from the journal if it can. Changes this process's root.
[[nodiscard]] host::CommandResult serve_command(std::span<const std::string_view> arguments);

}  // namespace refit::agent
