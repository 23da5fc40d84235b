#pragma once

#include <string>

#include "cli/forecast/forecast.hpp"

namespace refit::cli {

// For a change request: a summary, the blockers, the steps and the waves. Its length does not grow with the
// fleet, unless it is `wide`, which adds every wave, node and pod.
[[nodiscard]] std::string render_forecast(const Forecast& forecast, bool wide);
[[nodiscard]] json::object forecast_to_json(const Forecast& forecast);

}  // namespace refit::cli
