#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"
#include "model/settings.hpp"

// Finds the operator, and what it was told.
namespace refit::cli {

struct Installation {
  std::string ns;
  std::string version;  // Empty if its Deployment does not say.
  json::value deployment;
};

// Refit's operator, or else upstream's: in --namespace if that is given, and otherwise wherever it is.
[[nodiscard]] Result<Installation> find_operator(Context& context);
// The same, among these Deployments.
[[nodiscard]] std::optional<Installation> operator_among(const std::vector<json::value>& deployments);

// The settings in the operator's environment and flags, and defaults for the rest or if there is no operator.
[[nodiscard]] model::Settings operator_settings(const Context& context,
                                                const std::optional<Installation>& found);
// Warns if the operator is not running, or if its Deployment may not be read.
[[nodiscard]] Result<model::Settings> live_operator_settings(Context& context);

// Whether the pod or Deployment is Refit's operator.
[[nodiscard]] bool has_operator_labels(JsonView object);

}  // namespace refit::cli
