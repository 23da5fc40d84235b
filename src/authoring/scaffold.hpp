#pragma once

#include <string_view>

#include "base/json.hpp"

namespace refit::authoring {

// The files of a new package, by path. It keeps one settings file on each node, and needs no interrupt.
[[nodiscard]] StringMap scaffold(std::string_view name);

}  // namespace refit::authoring
