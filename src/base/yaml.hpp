#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace refit {

// The documents of a YAML or JSON text, typed as kubectl types them. Empty documents are left out.
// Errors give the line and column.
[[nodiscard]] Result<std::vector<json::value>> parse_yaml(std::string_view text);

// One block-style document with sorted keys. A string that could read as another type is quoted.
[[nodiscard]] std::string to_yaml(const json::value& value);

}  // namespace refit
