#include "planner/placement/board.hpp"

#include <algorithm>

namespace refit::placement {

Board::Board(const planner::Cluster& cluster, const planner::Names& barred) : cluster_(cluster) {
  static const Load no_load;
  const auto& loads = cluster.census().loads;
  auto load = loads.begin();  // Both are in order of name, so one walk pairs them.
  sites_.reserve(cluster.nodes.size());
  for (const auto& [name, node] : cluster.nodes) {
    while (load != loads.end() && load->first < name) ++load;
    const bool loaded = load != loads.end() && load->first == name;
    sites_.push_back({node.get(), loaded ? &(load++)->second : &no_load, sites_.size()});
  }
  for (const auto& name : barred) {
    if (const auto* found = site(name)) bar(*found);
  }
}

void Board::move(const model::Pod& pod, const Site* to) {
  if (pod.finished()) return;
  if (const auto* from = site_of(pod)) own_load(*from).count(pod, -1);
  if (to != nullptr) own_load(*to).count(pod, 1);
  moved_[&pod] = to;
}

Load& Board::own_load(const Site& site) {
  auto& load = changed_loads_.try_emplace(site.index, *site.load).first->second;
  sites_[site.index].load = &load;
  return load;
}

const Site* Board::site(std::string_view node) const {
  // The index costs about as much as one search for every few sites.
  if (++searches_ == sites_.size() / 4 + 1) {
    by_name_.reserve(sites_.size());
    for (const auto& each : sites_) by_name_.emplace(each.node->name, &each);
  }
  if (!by_name_.empty()) {
    const auto found = by_name_.find(node);
    return found != by_name_.end() ? found->second : nullptr;
  }
  const auto found = std::ranges::lower_bound(
      sites_, node, {}, [](const Site& each) -> std::string_view { return each.node->name; });
  return found != sites_.end() && found->node->name == node ? &*found : nullptr;
}

const Site* Board::site_of(const model::Pod& pod) const {
  const auto moved = moved_.find(&pod);
  return moved != moved_.end() ? moved->second : site(*pod.node);
}

const Domains& Board::domains(std::string_view label) const {
  if (const auto known = domains_.find(label); known != domains_.end()) return known->second;
  auto& [numbers, by_site] = domains_[std::string(label)];
  by_site.reserve(sites_.size());
  for (const auto& each : sites_) {
    const auto value = each.node->labels.find(label);
    by_site.push_back(value == each.node->labels.end()
                          ? Domains::none
                          : numbers.try_emplace(value->second, numbers.size()).first->second);
  }
  return domains_.find(label)->second;
}

bool Board::looks_in(const model::PodTerm& term, const std::string& ns) const {
  if (std::ranges::binary_search(term.namespaces, ns)) return true;
  if (!term.namespace_selector) return false;
  const auto* found = cluster_.namespaces.get(ns);
  return found != nullptr ? term.namespace_selector->matches(found->labels)
                          : term.namespace_selector->matches({});
}

bool Board::selects(const model::PodTerm& term, const model::Pod& pod) const {
  return term.selector && term.selector->matches(pod.labels) && looks_in(term, pod.ns);
}

void Board::each_selected(std::string_view ns, const model::Selector& selector,
                          const PodVisitor& visit) const {
  const auto groups = cluster_.census().by_labels.find(ns);
  if (groups == cluster_.census().by_labels.end()) return;
  for (const auto& [labels, pods] : groups->second) {
    if (!selector.matches(pods.front()->labels)) continue;
    for (const auto* pod : pods) {
      if (const auto* where = site_of(*pod)) visit(*pod, *where);
    }
  }
}

void Board::each_selected(const model::PodTerm& term, const PodVisitor& visit) const {
  if (!term.selector) return;
  if (!term.namespace_selector) {
    for (const auto& ns : term.namespaces) each_selected(ns, *term.selector, visit);
    return;
  }
  for (const auto& [ns, groups] : cluster_.census().by_labels) {
    if (looks_in(term, ns)) each_selected(ns, *term.selector, visit);
  }
}

void Board::each_selecting(const model::Pod& pod, std::vector<model::PodTerm> model::PeerRules::* list,
                           const std::function<void(const model::PodTerm&, const Site&)>& visit) const {
  const auto visit_group = [&](const Pods& owners) {
    for (const auto& term : (*owners.front()->peer_rules).*list) {
      if (!selects(term, pod)) continue;
      for (const auto* owner : owners) {
        if (const auto* where = site_of(*owner)) visit(term, *where);
      }
    }
  };
  const auto& index = cluster_.census().by_peer_rules;
  for (const auto groups : {index.find(pod.ns), index.find("")}) {
    if (groups == index.end()) continue;
    for (const auto& [rules, owners] : groups->second) visit_group(owners);
  }
}

void DomainSums::add(const Domains& domains, const Site& site, std::int64_t amount) {
  if (!domains.cover(site)) return;
  sums_.try_emplace(&domains, domains.numbers.size()).first->second[domains.of(site)] += amount;
}

std::int64_t DomainSums::at(const Site& site) const {
  std::int64_t total = 0;
  for (const auto& [domains, sums] : sums_) {
    if (domains->cover(site)) total += sums[domains->of(site)];
  }
  return total;
}

}  // namespace refit::placement
