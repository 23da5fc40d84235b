#include "planner/gate/room.hpp"

#include <algorithm>

#include "planner/placement/fit.hpp"

namespace refit::gate {

model::FitCheck fit_check_of(const Ledger& ledger, const Standing& standing) {
  auto strictest = standing.policies.empty() ? model::FitCheck::Warn : model::FitCheck::Ignore;
  for (const auto& match : standing.policies) {
    strictest = std::max(strictest, ledger.usages()[match.policy].policy->fit_check);
  }
  return strictest;
}

std::optional<Wait> lack_of_room(const planner::Cluster& cluster, const Ledger& ledger,
                                 const model::Node& node, const planner::Names& next_in_line,
                                 const PodFilter& filter) {
  const auto pods = named_among(pods_to_move(cluster, node), filter);
  if (pods.empty()) return std::nullopt;
  auto unusable = next_in_line;
  for (const auto& name : ledger.held()) {
    // One that only soaks is back in use.
    const auto hold = model::Hold::readable(cluster.nodes.get(name)->annotations);
    if (!hold || hold->in<model::Soaking>() == nullptr) unusable.insert(name);
  }
  const auto leaving_from = [&](const model::Node& other) {
    const auto hold = model::Hold::readable(other.annotations);
    const auto only_cordons = [](const model::Holder& holder) {
      return holder.mode == model::HoldMode::Cordon;
    };
    const bool stay =
        hold && !next_in_line.contains(other.name) && std::ranges::all_of(hold->holders, only_cordons);
    if (stay) return Pods{};
    // The record does not say which pods an eviction is for, so it is taken to be for the same ones.
    const bool alike =
        !hold || std::ranges::count(hold->holders, model::HoldMode::Drain, &model::Holder::mode) == 0;
    return named_among(pods_to_move(cluster, other), alike ? filter : PodFilter());
  };
  const auto fit = placement::check_fit(cluster, unusable, node.name, pods, leaving_from);
  if (fit.unplaced.empty()) return std::nullopt;
  const auto& [pod, reason] = fit.unplaced.front();
  const auto others = fit.unplaced.size() > 1 ? fmt::format(" and {} more", fit.unplaced.size() - 1) : "";
  return Wait{Reason::DoesNotFit, fmt::format("pod {}{} would fit nowhere else ({})", pod, others, reason)};
}

}  // namespace refit::gate
