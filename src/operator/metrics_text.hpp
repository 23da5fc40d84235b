#pragma once

#include <string>

#include "model/metric.hpp"

namespace refit::op {

// Prometheus's text format, with labels in the order of their names. A gauge without samples is left out.
[[nodiscard]] std::string metrics_text(const model::Metrics& metrics);

}  // namespace refit::op
