#pragma once

#include "base/json.hpp"

namespace refit::model {

// The name of the job whose pods run only all together, by the marks of the usual controllers and schedulers.
// Absent if the pod has none.
[[nodiscard]] JsonView gang_of(JsonView pod, std::string_view controller_kind);

}  // namespace refit::model
