#include "kinds/packages/overall_status.hpp"

#include <algorithm>

namespace refit::packages {
namespace {

struct OverallKeys {
  std::string status = model::nodewright_api.overall_status();
  std::string bootstrapped = model::nodewright_api.bootstrapped();
  std::string bootstrapped_at = model::nodewright_api.bootstrapped_at();
  std::array<std::string, 2> own_statuses{model::nodewright_api.node_status(""),
                                          model::skyhook_api.node_status("")};
};

const OverallKeys& overall_keys() {
  static const OverallKeys keys;
  return keys;
}

// Skyhooks count too, or a node could pass for set up while one of them is still at work. An object is looked
// up only if its label would change the answer, so those that rest cost a comparison each.
std::optional<model::Status> overall_status(const Rollouts& rollouts, const model::Node& node) {
  using enum model::Status;
  // A cause comes before the waiting that it brings about.
  static constexpr std::array by_urgency{Erroring, InProgress, Blocked, Paused, Waiting, Unknown, Complete};
  const auto counts = [&](const Rollout& rollout) {
    return rollout.compartments.of(node.name) && !rollout.cleaning && !rollout.skyhook->disabled();
  };
  const auto has_one = [&](auto is_wanted) {
    return std::ranges::any_of(
        rollouts, [&](const auto& item) { return is_wanted(*item.second.skyhook) && counts(item.second); });
  };
  if (rollouts.objects.nodewrights.size() == 0 ||
      !has_one([](const Skyhook& each) { return each.api == &model::nodewright_api; }))
    return std::nullopt;

  // An invalid object writes no label.
  const bool has_invalid = has_one([](const Skyhook& each) { return !each.problem.empty(); });
  const auto* worst = std::ranges::find(by_urgency, has_invalid ? Unknown : Complete);
  for (const auto& prefix : overall_keys().own_statuses) {
    for (auto label = node.labels.lower_bound(prefix);
         label != node.labels.end() && label->first.starts_with(prefix); ++label) {
      if (label->second == model::name_of(*worst) || label->second == model::name_of(Complete)) continue;
      const auto* own =
          std::ranges::find(by_urgency, model::parse_enum<model::Status>(label->second).value_or(Unknown));
      if (own >= worst) continue;
      const auto owner = rollouts.find(std::string_view(label->first).substr(prefix.size()));
      if (owner != rollouts.end() && counts(owner->second)) worst = own;
    }
  }
  return *worst;
}

}  // namespace

void label_overall_status(const Rollouts& rollouts, Instant now, model::Node& node) {
  const auto& keys = overall_keys();
  const auto status = overall_status(rollouts, node);
  if (!status) {
    node.labels.erase(keys.status);
    return;
  }
  node.labels[keys.status] = model::name_of(*status);
  if (*status != model::Status::Complete) return;
  node.labels[keys.bootstrapped] = "true";
  if (!node.annotations.contains(keys.bootstrapped_at))
    node.annotations[keys.bootstrapped_at] = format_time(now);
}

bool is_overall_status_key(std::string_view key) {
  const auto& keys = overall_keys();
  return key == keys.status || key == keys.bootstrapped || key == keys.bootstrapped_at;
}

}  // namespace refit::packages
