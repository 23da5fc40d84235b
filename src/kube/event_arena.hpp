#pragma once

#include <string_view>

#include "base/json.hpp"
#include "kube/resource.hpp"

namespace refit::kube {

// Parses into a buffer that the next call reuses, so the result must be gone by then. Unlike with
// Boost.JSON's own arena, copies of its parts go to the heap and may be kept.
[[nodiscard]] Result<json::value> parse_in_arena(std::string_view text);

// Like body_of(), but in the same buffer, and without_bulk().
[[nodiscard]] Result<json::value> body_in_arena(const Resource& resource, const Result<Response>& answer);

}  // namespace refit::kube
