#pragma once

#include "base/json.hpp"

namespace refit::sim {

// Refuses what `kubectl apply` would not get past a custom kind's schema: unknown and missing fields, and
// wrong types, choices, ranges and patterns. CEL rules are not evaluated. The error names the field.
[[nodiscard]] Result<> check_against_schema(JsonView object, JsonView schema);

// Fills in the schema's defaults and drops what it does not know. Types and ranges are not checked.
void conform_to_schema(json::object& object, JsonView schema);

}  // namespace refit::sim
