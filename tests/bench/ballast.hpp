#pragma once

#include <string>
#include <string_view>

namespace refit::bench {

// Adds to the objects in `text`, which came from `path`, what a real server would send with them and Refit
// has no use for. The simulated cluster would need several GB to hold that.
[[nodiscard]] std::string with_ballast(std::string_view path, std::string text);

}  // namespace refit::bench
