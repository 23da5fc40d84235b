#pragma once

#include "base/json.hpp"
#include "base/time.hpp"

namespace refit::cli {

// Makes all that has happened to the object have happened later, so that no deadline of work under way runs
// out before a plan starts. Times that a user asked for, such as a blackout's, stay.
void postpone_history(json::object& object, Duration by);

}  // namespace refit::cli
