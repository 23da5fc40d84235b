#include "planner/gate/cordon.hpp"

#include <algorithm>

namespace refit::gate {
namespace {

using Meaning = model::NeighbourMark::Meaning;

bool is_at_work(const model::NeighbourMark& mark, const model::Node& node) {
  return mark.meaning == Meaning::Working ||
         (mark.meaning == Meaning::WorkingIfCordoned && node.unschedulable);
}

// By its meaning too, as one key can have several.
std::string name_in_record(const model::NeighbourMark& mark) {
  return fmt::format("{}{}", mark.key,
                     mark.values.size() == 1 ? fmt::format("={}", mark.values.front()) : "");
}

bool is_prior(const model::Hold& hold, std::string_view fault) {
  return std::ranges::count(hold.prior_faults, fault) > 0;
}

}  // namespace

void place_cordon(model::Node& node, const Policies& policies, model::Hold& hold) {
  hold.prior_faults = *node.ailments;
  for (const auto* mark : model::neighbour_marks_on(node)) {
    if (!is_at_work(*mark, node)) hold.prior_faults.push_back(name_in_record(*mark));
  }
  hold.foreign_cordon = std::exchange(node.unschedulable, true);
  for (const auto key : model::autoscaler_annotations) {
    auto& value = node.annotations[std::string(key)];
    if (value != "true") hold.undo.emplace(key, std::exchange(value, "true"));
  }
  for (const auto* policy : policies)
    hold.labels.insert(policy->hold_labels.begin(), policy->hold_labels.end());
  for (const auto& [key, value] : hold.labels) {
    if (const auto old = node.labels.find(key); old != node.labels.end()) hold.labels_before.insert(*old);
    node.labels[key] = value;
  }
}

// What someone has changed since is theirs.
void undo_cordon(model::Node& node, model::Hold& hold) {
  if (!hold.foreign_cordon) node.unschedulable = false;
  for (const auto& [key, before] : std::exchange(hold.undo, {})) {
    if (model::value_of(node.annotations, key) != "true") continue;
    node.annotations.erase(key);
    if (!before.empty()) node.annotations[key] = before;
  }
  auto before = std::exchange(hold.labels_before, {});
  for (const auto& [key, value] : std::exchange(hold.labels, {})) {
    const auto label = node.labels.find(key);
    if (label == node.labels.end() || label->second != value) continue;
    node.labels.erase(label);
    node.labels.insert(before.extract(key));
  }
}

const model::NeighbourMark* newer_claim(const model::Node& node, const model::Hold& hold) {
  for (const auto* mark : model::neighbour_marks_on(node)) {
    if (!is_prior(hold, name_in_record(*mark))) return mark;
  }
  return nullptr;
}

std::optional<Wait> work_of_neighbour(const model::Node& node, const model::Hold* hold) {
  for (const auto* mark : model::neighbour_marks_on(node)) {
    if (is_at_work(*mark, node) && (hold == nullptr || !is_prior(*hold, name_in_record(*mark))))
      return Wait{Reason::OtherTool, mark->text() + " is in the middle of its own work on the node"};
  }
  return std::nullopt;
}

std::optional<Wait> degradation(const model::Node& node, const model::Hold& hold) {
  for (const auto& ailment : node.ailments) {
    if (!is_prior(hold, ailment))
      return Wait{Reason::NodeDegraded,
                  fmt::format("the node has {}, which it had not before the work", ailment)};
  }
  return std::nullopt;
}

}  // namespace refit::gate
