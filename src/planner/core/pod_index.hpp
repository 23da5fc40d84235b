#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/pod.hpp"
#include "planner/core/store.hpp"

namespace refit::planner {

using Pods = std::vector<const model::Pod*>;

// What the pods on one node take up.
struct Load {
  model::Resources requested;
  std::int64_t pods_without_cpu = 0;
  std::int64_t pods_without_memory = 0;
  Pods with_host_ports;
  Pods with_claims;

  // `sign` is 1 to add the pod and -1 to take it away.
  void count(const model::Pod& pod, int sign);
};

// Running sums and indexes of the unfinished pods, so that placing one needs no walk over the rest.
struct PodIndex {
  // Pods that hold the same shared value, by its address. No group is empty, and their order means nothing.
  using Groups = std::map<const void*, Pods>;
  using GroupsByNamespace = std::map<std::string, Groups, std::less<>>;

  using RuleList = std::vector<model::PodTerm> model::PeerRules::*;
  // A term of the rules that `owners` have in common.
  struct OwnedTerm {
    RuleList list;
    const model::PodTerm* term;
    const Pods* owners;
  };
  using GroupsByValue = Lookup<std::vector<const Pods*>>;

  std::unordered_map<std::string, Load> loads;  // By node. None is empty.
  GroupsByNamespace by_labels;
  // Pods with affinity or anti-affinity to others. Those that look beyond their own namespace are under "".
  GroupsByNamespace by_peer_rules;

  [[nodiscard]] const Load& load_on(const std::string& node) const;
  // The groups of a namespace of `by_labels` that have the label.
  [[nodiscard]] const GroupsByValue& groups_with(std::string_view ns, const std::string& label) const;
  // Visits every term that selects the pod, and few that do not.
  void each_likely_term(const model::Pod& pod, const std::function<void(const OwnedTerm&)>& visit) const;
  void count(const model::Pod& pod, int sign);

 private:
  void count_labels(const model::Pod& pod, const Pods& group, int sign);
  void count_terms(const std::string& ns, const model::PeerRules& rules, const Pods& owners, int sign);

  // By namespace and label. Only of labels that were asked for, as all of them would cost several MiB.
  mutable ByName<ByName<GroupsByValue>> by_value_;
  Lookup<std::vector<OwnedTerm>>
      terms_;  // By the namespace of `by_peer_rules`, and a label that each requires.
};

// A label that the selector requires to have one value. Null if there is none.
[[nodiscard]] const model::Requirement* equality_in(const model::Selector& selector);

}  // namespace refit::planner
