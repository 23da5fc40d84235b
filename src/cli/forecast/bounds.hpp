#pragma once

#include <string>

#include "base/json.hpp"

namespace refit::cli {

// Refuses a list, a map or a text that is longer or shorter than its schema allows, and a list that must
// not repeat an item and does. The value must have the schema's types.
[[nodiscard]] Result<> check_bounds(JsonView value, JsonView schema, const std::string& path);

}  // namespace refit::cli
