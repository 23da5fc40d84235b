#pragma once

#include <optional>

#include "model/meta.hpp"
#include "model/pod.hpp"
#include "model/selector.hpp"

namespace refit::model {

struct DisruptionBudget : Identity {
  std::optional<Selector> selector;  // Unset selects no pod.
  std::int64_t allowed = 0;

  [[nodiscard]] static DisruptionBudget from_json(JsonView object) {
    DisruptionBudget budget{Identity::from_json(object)};
    const auto written = object["spec"]["selector"];
    if (auto read = Selector::from_json(written); written && read) budget.selector = std::move(*read);
    budget.allowed = object["status"]["disruptionsAllowed"].integer();
    return budget;
  }

  [[nodiscard]] bool covers(const Pod& pod) const {
    return pod.ns == ns && selector && selector->matches(pod.labels);
  }
};

}  // namespace refit::model
