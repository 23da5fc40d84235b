#pragma once

#include <span>
#include <string_view>

#include "base/result.hpp"

namespace refit::agent {

// For the init containers of a pod whose binaries come from an image. With only a target, copies the agent
// there. With a source too, copies the binaries that it has.
[[nodiscard]] Result<> copy_programs(std::span<const std::string_view> arguments);

}  // namespace refit::agent
