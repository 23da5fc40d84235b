#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/selector.hpp"
#include "sim/object.hpp"

namespace refit::sim {

// Finds the PodDisruptionBudgets that select a pod, without trying each of its namespace.
class BudgetIndex {
 public:
  // Either version of the budget may be absent.
  void replace(const Object& before, const Object& after);
  // Their keys.
  [[nodiscard]] std::vector<std::string> selecting(const Object& pod) const;

 private:
  using Selectors = std::map<std::string, model::Selector>;  // By the budget's key.

  // By namespace, and then by one "KEY=VALUE" that the selector requires, or "" if it requires none.
  std::map<std::string, std::map<std::string, Selectors>, std::less<>> shelves_;
};

}  // namespace refit::sim
