#pragma once

#include "base/json.hpp"

namespace refit::sim {

// Refuses what `kubectl apply` would not get past a custom kind's schema: unknown and missing fields, and
// wrong types, choices, ranges and patterns. CEL rules are not evaluated. The error names the field.
[[nodiscard]] Result<> check_against_schema(JsonView object, JsonView schema);

}  // namespace refit::sim
