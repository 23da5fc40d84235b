#include "planner/gate/prospects.hpp"

#include <algorithm>

#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"

namespace refit::gate {
namespace {

// The other nodes are left to the next choice, as each check can take a while.
constexpr std::int64_t most_fit_checks = 16;

// Its eviction would be refused now, or would move the operator.
bool is_better_left_for_last(const planner::Cluster& cluster, const model::Pod& pod) {
  return is_operator_pod(cluster, pod) ||
         std::ranges::any_of(budgets_over(cluster, pod),
                             [](const auto* budget) { return budget->allowed <= 0; });
}

}  // namespace

Prospect Prospects::of(const model::Node& node, const Wait* known) {
  if (known != nullptr && known->reason == Reason::IrreplaceablePod) return Prospect::Refused;
  if (auto wait = irreplaceable_pod(cluster_, ledger_, node, removal_)) {
    choice_.misfits.emplace(node.name, std::move(*wait));
    return Prospect::Refused;
  }
  const bool is_known_misfit = known != nullptr;
  const auto& standing = ledger_.standing(node.name);
  const auto check = fit_check_of(ledger_, standing);
  const bool required = check == model::FitCheck::Require;
  const auto pods = named_among(pods_to_move(cluster_, node), removal_.only);
  if (pods.empty()) return Prospect::Good;
  // A held node costs no further share, so it is never put off. But its hold may have moved no pod.
  if (standing.held) {
    return required && by_fit(node, required, is_known_misfit) == Prospect::Refused ? Prospect::Refused
                                                                                    : Prospect::Good;
  }
  if (check != model::FitCheck::Ignore) {
    if (const auto prospect = by_fit(node, required, is_known_misfit); prospect != Prospect::Good)
      return prospect;
  }
  const auto is_awkward = [&](const model::Pod* pod) { return is_better_left_for_last(cluster_, *pod); };
  return std::ranges::any_of(pods, is_awkward) ? Prospect::Deferred : Prospect::Good;
}

Prospect Prospects::by_fit(const model::Node& node, bool required, bool is_known_misfit) {
  const auto of_misfit = required ? Prospect::Refused : Prospect::Deferred;
  if (is_known_misfit) return of_misfit;
  if (fit_checks_++ >= most_fit_checks) {
    // While all have fitted, the rest are taken on trust, and checked when their holds are granted.
    choice_.cut_short = choice_.cut_short || (required && !choice_.misfits.empty());
    return choice_.cut_short ? Prospect::Refused : Prospect::Deferred;
  }
  auto wait = lack_of_room(cluster_, ledger_, node, claimed_, removal_.only);
  if (!wait) return Prospect::Good;
  choice_.misfits.emplace(node.name, std::move(*wait));
  return of_misfit;
}

}  // namespace refit::gate
