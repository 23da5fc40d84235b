#include "sim/budget_index.hpp"

#include <optional>

namespace refit::sim {
namespace {

// Empty for a budget that selects nothing.
std::optional<model::Selector> selector_of(const Object& budget) {
  const JsonView given = budget["spec"]["selector"];
  auto selector = model::Selector::from_json(given);
  if (!given || !selector) return std::nullopt;
  return std::move(*selector);
}

std::string shelf_for(const model::Selector& selector) {
  for (const model::Requirement& each : selector.requirements) {
    if (each.op == model::Requirement::Operator::In && each.values.size() == 1)
      return each.key + '=' + each.values.front();
  }
  return "";
}

}  // namespace

void BudgetIndex::replace(const Object& before, const Object& after) {
  if (before.has_same("spec", after)) return;
  if (const auto selector = selector_of(before)) {
    shelves_[std::string(before.ns())][shelf_for(*selector)].erase(before.key());
  }
  if (const auto selector = selector_of(after)) {
    shelves_[std::string(after.ns())][shelf_for(*selector)][after.key()] = *selector;
  }
}

std::vector<std::string> BudgetIndex::selecting(const Object& pod) const {
  std::vector<std::string> keys;
  const auto shelves = shelves_.find(pod.ns());
  if (shelves == shelves_.end()) return keys;
  const auto search = [&](const std::string& label) {
    const auto shelf = shelves->second.find(label);
    if (shelf == shelves->second.end()) return;
    for (const auto& [key, selector] : shelf->second) {
      if (selector.matches(pod.labels())) keys.push_back(key);
    }
  };
  search("");
  for (const auto& [key, value] : pod.labels()) search(std::string(key).append("=").append(value));
  return keys;
}

}  // namespace refit::sim
