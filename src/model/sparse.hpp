#pragma once

#include <optional>
#include <string_view>

#include "base/json.hpp"
#include "base/time.hpp"

namespace refit::model {

// Sets a member, unless the value is null, false, zero or empty: records and statuses leave those out.
void put(json::object& object, std::string_view key, json::value value);
void put_time(json::object& object, std::string_view key, std::optional<Instant> time);

}  // namespace refit::model
