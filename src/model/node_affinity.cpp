#include "model/node_affinity.hpp"

#include <algorithm>

namespace refit::model {
namespace {

Result<std::vector<Requirement>> requirements_of(JsonView list) {
  std::vector<Requirement> all;
  for (const auto& item : list.array()) all.push_back(TRY(Requirement::from_json(item)));
  return all;
}

bool all_match(const std::vector<Requirement>& requirements, const StringMap& values) {
  return std::ranges::all_of(requirements, [&](const Requirement& each) { return each.matches(values); });
}

}  // namespace

NodeTerm NodeTerm::from_json(JsonView term) {
  auto on_labels = requirements_of(term["matchExpressions"]);
  auto on_fields = requirements_of(term["matchFields"]);
  if (!on_labels || !on_fields) return {};
  return {std::move(*on_labels), std::move(*on_fields)};
}

bool NodeTerm::matches(std::string_view node, const StringMap& node_labels) const {
  if (fields.empty()) return !labels.empty() && all_match(labels, node_labels);
  return all_match(labels, node_labels) && all_match(fields, {{"metadata.name", std::string(node)}});
}

NodeAffinity NodeAffinity::from_json(JsonView selector) {
  if (!selector) return {};
  std::vector<NodeTerm> all;
  for (const auto& term : selector["nodeSelectorTerms"].array()) all.push_back(NodeTerm::from_json(term));
  return {std::move(all)};
}

NodeAffinity NodeAffinity::required_by(JsonView pod_spec) {
  return from_json(pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]);
}

bool NodeAffinity::matches(std::string_view node, const StringMap& node_labels) const {
  return !terms ||
         std::ranges::any_of(*terms, [&](const NodeTerm& term) { return term.matches(node, node_labels); });
}

}  // namespace refit::model
