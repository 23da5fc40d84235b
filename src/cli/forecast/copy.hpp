#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"
#include "model/settings.hpp"

namespace refit::cli {

// What an operator would see of a cluster. Each object has its kind, and lacks the bulk that no decision
// reads.
struct ClusterCopy {
  model::Settings settings;
  std::vector<json::value> objects;
};

// Only lists.
[[nodiscard]] Result<ClusterCopy> copy_live_cluster(Context& context);
// From the output of `kubectl get -o yaml`. Kinds that the operator does not read earn a warning.
[[nodiscard]] Result<ClusterCopy> copy_snapshot(Context& context, const std::vector<std::string>& paths);

// Makes all that has happened to the object have happened later, so that no deadline of work under way runs
// out before a plan starts. Times that a user asked for, such as a blackout's, stay.
void postpone_history(json::object& object, Duration by);

}  // namespace refit::cli
