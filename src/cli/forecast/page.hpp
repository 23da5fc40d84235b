#pragma once

#include "cli/forecast/forecast.hpp"

namespace refit::cli {

// One file of HTML: the dashboard's timeline, and the report.
[[nodiscard]] std::string forecast_page(const Forecast& forecast, bool wide);

}  // namespace refit::cli
