#pragma once

#include <cstddef>
#include <string>

#include "base/result.hpp"

namespace refit {

// The bytes of a file or pipe. A missing one is NotFound; one above `max_bytes` is refused.
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::size_t max_bytes);

}  // namespace refit
