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

void count_in(PodIndex::GroupsByNamespace& index, const std::string& ns, const void* value,
              const model::Pod& pod, int sign) {
  auto& groups = index[ns];
  auto& pods = groups[value];
  count_in(pods, pod, sign);
  if (pods.empty()) groups.erase(value);
  if (groups.empty()) index.erase(ns);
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

void PodIndex::count(const model::Pod& pod, int sign) {
  if (pod.finished()) return;
  if (!pod.node->empty()) {
    auto& load = loads[*pod.node];
    load.count(pod, sign);
    if (load.requested.pods == 0) loads.erase(*pod.node);
  }
  count_in(by_labels, pod.ns, &*pod.labels, pod, sign);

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
  if (has_terms) count_in(by_peer_rules, looks_beyond ? "" : pod.ns, &rules, pod, sign);
}

}  // namespace refit::planner
