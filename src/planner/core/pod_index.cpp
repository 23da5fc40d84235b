#include "planner/core/pod_index.hpp"

#include <algorithm>

namespace refit::planner {
namespace {

void count_in(Pods& pods, const model::Pod& pod, int sign) {
  if (sign > 0) {
    pods.push_back(&pod);
  } else {
    std::erase(pods, &pod);
  }
}

// Tells of a group that is new, or about to go.
void count_in(PodIndex::GroupsByNamespace& index, const std::string& ns, const void* value,
              const model::Pod& pod, int sign, const auto& comes_or_goes) {
  auto& groups = index[ns];
  auto& pods = groups[value];
  const bool was_empty = pods.empty();
  count_in(pods, pod, sign);
  if (was_empty != pods.empty()) comes_or_goes(pods);
  if (pods.empty()) groups.erase(value);
  if (groups.empty()) index.erase(ns);
}

std::string term_key(std::string_view ns, std::string_view label = {}, std::string_view value = {}) {
  return std::string(ns).append(" ").append(label).append("=").append(value);
}

}  // namespace

void Load::count(const model::Pod& pod, int sign) {
  const auto& requests = pod.needs->requests;
  requested.add(requests, sign);
  if (requests.cpu == 0) pods_without_cpu += sign;
  if (requests.memory == 0) pods_without_memory += sign;
  if (!pod.needs->host_ports.empty()) count_in(with_host_ports, pod, sign);
  if (!pod.claims->empty()) count_in(with_claims, pod, sign);
}

const Load& PodIndex::load_on(const std::string& node) const {
  static const Load none;
  const auto found = loads.find(node);
  return found == loads.end() ? none : found->second;
}

const model::Requirement* equality_in(const model::Selector& selector) {
  const auto found = std::ranges::find_if(selector.requirements, [](const model::Requirement& each) {
    return each.op == model::Requirement::Operator::In && each.values.size() == 1;
  });
  return found == selector.requirements.end() ? nullptr : &*found;
}

const PodIndex::GroupsByValue& PodIndex::groups_with(std::string_view ns, const std::string& label) const {
  const auto [index, is_new] = by_value_[std::string(ns)].try_emplace(label);
  if (!is_new) return index->second;
  for (const auto& [address, pods] : by_labels.find(ns)->second) {
    const StringMap& labels = pods.front()->labels;
    if (const auto found = labels.find(label); found != labels.end())
      index->second[found->second].push_back(&pods);
  }
  return index->second;
}

void PodIndex::count_labels(const model::Pod& pod, const Pods& group, int sign) {
  const auto asked = by_value_.find(pod.ns);
  if (asked == by_value_.end()) return;
  for (auto& [label, index] : asked->second) {
    const auto value = pod.labels->find(label);
    if (value == pod.labels->end()) continue;
    auto& groups = index[value->second];
    sign > 0 ? groups.push_back(&group) : void(std::erase(groups, &group));
    if (groups.empty()) index.erase(value->second);
  }
}

void PodIndex::each_likely_term(const model::Pod& pod,
                                const std::function<void(const OwnedTerm&)>& visit) const {
  const auto visit_all = [&](const std::string& key) {
    if (const auto found = terms_.find(key); found != terms_.end())
      std::ranges::for_each(found->second, visit);
  };
  for (const auto ns : {std::string_view(pod.ns), std::string_view()}) {
    if (!by_peer_rules.contains(ns)) continue;
    visit_all(term_key(ns));
    for (const auto& [label, value] : pod.labels) visit_all(term_key(ns, label, value));
  }
}

void PodIndex::count_terms(const std::string& ns, const model::PeerRules& rules, const Pods& owners,
                           int sign) {
  using model::PeerRules;
  for (const RuleList list : {&PeerRules::affinity, &PeerRules::anti_affinity, &PeerRules::preferred}) {
    for (const auto& term : rules.*list) {
      const auto* equality = term.selector ? equality_in(*term.selector) : nullptr;
      const auto key =
          equality != nullptr ? term_key(ns, equality->key, equality->values.front()) : term_key(ns);
      auto& terms = terms_[key];
      if (sign > 0) terms.push_back({list, &term, &owners});
      if (sign < 0)
        std::erase_if(terms,
                      [&](const OwnedTerm& each) { return each.term == &term && each.owners == &owners; });
      if (terms.empty()) terms_.erase(key);
    }
  }
}

void PodIndex::count(const model::Pod& pod, int sign) {
  if (pod.finished()) return;
  if (!pod.node->empty()) {
    auto& load = loads[*pod.node];
    load.count(pod, sign);
    if (load.requested.pods == 0) loads.erase(*pod.node);
  }
  count_in(by_labels, pod.ns, &*pod.labels, pod, sign,
           [&](const Pods& group) { count_labels(pod, group, sign); });
  if (sign < 0 && !by_labels.contains(pod.ns)) by_value_.erase(pod.ns);

  const auto& rules = *pod.peer_rules;
  bool has_terms = false;
  bool looks_beyond = false;
  for (const auto* terms : {&rules.affinity, &rules.anti_affinity, &rules.preferred}) {
    for (const auto& term : *terms) {
      has_terms = true;
      looks_beyond = looks_beyond || term.namespace_selector ||
                     std::ranges::any_of(term.namespaces, [&](const auto& ns) { return ns != pod.ns; });
    }
  }
  if (!has_terms) return;
  const auto ns = looks_beyond ? "" : pod.ns;
  count_in(by_peer_rules, ns, &rules, pod, sign,
           [&](const Pods& owners) { count_terms(ns, rules, owners, sign); });
}

}  // namespace refit::planner
