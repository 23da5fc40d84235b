#pragma once

#include <string_view>

namespace refit {

// Refit's own version, such as "v0.1.0".
[[nodiscard]] std::string_view release_version();

}  // namespace refit
