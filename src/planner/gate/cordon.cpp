#include "planner/gate/cordon.hpp"

#include <algorithm>

namespace refit::gate {
namespace {

using Meaning = model::NeighbourMark::Meaning;

bool is_at_work(const model::NeighbourMark& mark, const model::Node& node) {
  return mark.meaning == Meaning::Working ||
         (mark.meaning == Meaning::WorkingIfCordoned && node.unschedulable);
}

// With its value, where that tells two meanings of one key apart.
std::string name_in_record(const model::NeighbourMark& mark) {
  return fmt::format("{}{}", mark.key,
                     mark.values.size() == 1 ? fmt::format("={}", mark.values.front()) : "");
}

bool is_prior(const model::Hold& hold, const model::NeighbourMark& mark) {
  return std::ranges::count(hold.prior_marks, name_in_record(mark)) > 0;
}

bool is_selected_on(const planner::Cluster& cluster, const std::string& key) {
  const auto by_policy = [&](const auto& item) {
    return item.second->node_selector.uses(key) || item.second->topology_key == key;
  };
  return std::ranges::any_of(cluster.maintenance_policies, by_policy) ||
         std::ranges::any_of(cluster.kinds, [&](const auto* kind) { return kind->selects_by(key); });
}

}  // namespace

StringMap labels_for_hold(planner::NodePass& pass, const Policies& policies) {
  StringMap labels;
  for (const auto* policy : policies) {
    for (const auto& label : policy->hold_labels) {
      if (!is_selected_on(pass.cluster, label.first)) {
        labels.insert(label);
        continue;
      }
      pass.warn({std::string(policy->kind), policy->name, policy->uid}, "HoldLabelSkipped",
                fmt::format("spec.hold.labels: {} is not set, as work or a policy selects nodes by it",
                            label.first));
    }
  }
  return labels;
}

void place_cordon(model::Node& node, StringMap labels, model::Hold& hold) {
  hold.prior_ailments = *node.ailments;
  for (const auto* mark : model::neighbour_marks_on(node)) {
    if (!is_at_work(*mark, node)) hold.prior_marks.push_back(name_in_record(*mark));
  }
  hold.foreign_cordon = std::exchange(node.unschedulable, true);
  for (const auto key : model::autoscaler_annotations) {
    auto& value = node.annotations[std::string(key)];
    if (value != "true") hold.undo.emplace(key, std::exchange(value, "true"));
  }
  hold.labels = std::move(labels);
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

void forget_lifted_marks(const model::Node& node, model::Hold& hold) {
  std::erase_if(hold.prior_marks, [&](const std::string& name) {
    return std::ranges::none_of(model::neighbour_marks_on(node),
                                [&](const auto* mark) { return name_in_record(*mark) == name; });
  });
}

const model::NeighbourMark* newer_claim(const model::Node& node, const model::Hold& hold) {
  for (const auto* mark : model::neighbour_marks_on(node)) {
    if (!is_prior(hold, *mark)) return mark;
  }
  return nullptr;
}

std::optional<Wait> work_of_neighbour(const model::Node& node, const model::Hold* hold) {
  for (const auto* mark : model::neighbour_marks_on(node)) {
    if (is_at_work(*mark, node) && (hold == nullptr || !is_prior(*hold, *mark)))
      return Wait{Reason::OtherTool, mark->text() + " is in the middle of its own work on the node"};
  }
  return std::nullopt;
}

}  // namespace refit::gate
