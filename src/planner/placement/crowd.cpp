#include "planner/placement/crowd.hpp"

#include <algorithm>

#include "planner/placement/choice.hpp"

namespace refit::placement {

std::set<const Site*> sites_with_peers(const Board& board, const Pods& pods) {
  std::set<const Site*> found;
  const auto note = [&](const auto& /*pod_or_term*/, const Site& site) { found.insert(&site); };
  bool has_ports = false;
  bool has_claims = false;
  for (const auto* pod : pods) {
    const auto& rules = *pod->peer_rules;
    for (const auto& term : rules.affinity) board.each_selected(term, note);
    for (const auto& term : rules.anti_affinity) board.each_selected(term, note);
    for (const auto& spread : rules.required_spread) {
      if (spread.selector) board.each_selected(pod->ns, *spread.selector, note);
    }
    board.each_selecting(*pod, &model::PeerRules::anti_affinity, note);
    has_ports = has_ports || !pod->needs->host_ports.empty();
    has_claims = has_claims || !pod->claims->empty();
  }
  for (const auto& site : board.sites()) {
    if (site.barred && ((has_ports && !site.load->with_host_ports.empty()) ||
                        (has_claims && !site.load->with_claims.empty())))
      found.insert(&site);
  }
  return found;
}

// To shut the pod out of a node, the crowd must use up the spare room in one resource. That takes a fraction
// of what it requests of that resource, and it has one whole of each to spend.
bool outlasts(const Board& board, const model::Pod& pod, const model::Resources& crowd) {
  const auto& wanted = pod.needs->requests;
  std::vector<std::string_view> contested{"cpu", "memory", "pods"};
  for (const auto& other : wanted.others) contested.emplace_back(other.first);
  std::erase_if(contested, [&](auto name) { return wanted.of(name) == 0 || crowd.of(name) == 0; });
  if (contested.empty()) return true;

  const auto tests = tests_for(board, {&pod});
  double spent = 0;
  return std::ranges::any_of(board.sites(), [&](const Site& site) {
    if (first_objection(tests, site)) return false;
    const auto fraction = [&](std::string_view name) {
      const auto spare = site.node->allocatable.of(name) - site.load->requested.of(name) - wanted.of(name);
      return static_cast<double>(spare) / static_cast<double>(crowd.of(name));
    };
    spent += fraction(std::ranges::min(contested, {}, fraction));
    return spent > static_cast<double>(contested.size());
  });
}

}  // namespace refit::placement
