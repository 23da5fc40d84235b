#pragma once

#include <string_view>

#include "base/json.hpp"

namespace refit::kube {

// parse_json for a text that holds stored objects. The API server passes on managedFields nearly as it was
// given them, and if one pod could make a list unreadable, its owner could stop Refit. So what lies deeper
// than max_json_depth is left out, and a byte that is not UTF-8 becomes U+FFFD. Refit reads neither.
[[nodiscard]] Result<json::value> parse_server_json(std::string_view text);

}  // namespace refit::kube
