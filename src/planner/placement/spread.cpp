#include "planner/placement/spread.hpp"

#include <algorithm>

#include "planner/placement/filters.hpp"

namespace refit::placement {
namespace {

model::Selector with_label_keys(model::Selector selector, const std::vector<std::string>& keys,
                                const StringMap& labels) {
  for (const auto& key : keys) {
    if (const auto label = labels.find(key); label != labels.end()) {
      selector.requirements.push_back({key, model::Requirement::Operator::In, {label->second}});
    }
  }
  return selector;
}

std::vector<Test> inclusion_tests(const Board& board, const model::Pod& pod,
                                  const model::SpreadConstraint& constraint) {
  std::vector<Test> tests;
  if (constraint.honours_node_rules) tests = {node_selector(board, pod), node_affinity(board, pod)};
  // Kubernetes turns a cordon and a lack of readiness into taints.
  if (constraint.honours_taints) tests.insert(tests.end(), {usable(board, pod), taints(board, pod)});
  std::erase(tests, nullptr);
  return tests;
}

void count_pods(const Board& board, const model::Pod& pod, const std::function<bool(const Site&)>& included,
                Spread& spread) {
  const auto& constraint = *spread.constraint;
  if (!constraint.selector) return;
  const auto selector = with_label_keys(*constraint.selector, constraint.match_label_keys, pod.labels);
  spread.selects_self = selector.matches(pod.labels);
  if (selector.empty()) return;  // The scheduler counts no pod for it, though it selects them all.
  board.each_selected(pod.ns, selector, [&](const model::Pod& other, const Site& site) {
    // One that the board has moved stands for its replacement.
    const bool going = other.terminating && *other.node == site.node->name;
    if (!going && included(site)) ++spread.pods[spread.domains->of(site)];
  });
}

std::int64_t least_pods(const Board& board, const std::function<bool(const Site&)>& included,
                        const Spread& spread) {
  std::vector<bool> seen(spread.pods.size());
  std::int64_t domains = 0;
  std::int64_t least = 0;
  for (const auto& site : board.sites()) {
    if (!spread.domains->cover(site) || seen[spread.domains->of(site)] || !included(site)) continue;
    seen[spread.domains->of(site)] = true;
    least = domains++ == 0 ? spread.pods_at(site) : std::min(least, spread.pods_at(site));
    if (least == 0 || domains == std::ssize(seen)) break;
  }
  return domains < spread.constraint->min_domains ? 0 : least;
}

}  // namespace

std::vector<Spread> measure_spread(const Board& board, const model::Pod& pod,
                                   const std::vector<model::SpreadConstraint>& constraints) {
  std::vector<Spread> spreads;
  for (const auto& constraint : constraints) {
    const auto& domains = board.domains(constraint.topology_key);
    spreads.push_back({&constraint, &domains, std::vector<std::int64_t>(domains.numbers.size())});
  }
  for (auto& spread : spreads) {
    const auto tests = inclusion_tests(board, pod, *spread.constraint);
    const auto included = [&](const Site& site) {
      return has_every_key(spreads, site) && !first_objection(tests, site);
    };
    count_pods(board, pod, included, spread);
    spread.minimum = least_pods(board, included, spread);
  }
  return spreads;
}

bool has_every_key(const std::vector<Spread>& spreads, const Site& site) {
  return std::ranges::all_of(spreads, [&](const Spread& each) { return each.domains->cover(site); });
}

}  // namespace refit::placement
