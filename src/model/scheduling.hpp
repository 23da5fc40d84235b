#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/node_affinity.hpp"
#include "model/resources.hpp"
#include "model/shared.hpp"

// What a pod asks of the scheduler. It comes in three parts, each shared between the pods that agree on it,
// because pods often differ in one alone: each of a DaemonSet's names its own node.
namespace refit::model {

struct HostPort {
  std::string address;  // Empty for all of the node's.
  std::string protocol;
  std::int64_t port = 0;

  [[nodiscard]] bool clashes_with(const HostPort& other) const;
};

struct Needs {
  Resources requests;
  std::vector<HostPort> host_ports;
  std::int64_t priority = 0;
  std::string other_scheduler;     // Empty for the default one.
  bool claims_devices = false;     // Through dynamic resource allocation.
  bool ephemeral_volumes = false;  // Its replacement will not have the same claims.
  bool gated = false;              // The scheduler leaves it alone for now.
  Duration time_to_stop{};         // Its grace period.

  [[nodiscard]] static Shared<Needs> from_json(JsonView pod_spec);
};

struct NodeRules {
  struct Preference {
    std::int64_t weight = 0;
    NodeTerm term;
  };

  StringMap selector;
  NodeAffinity required;
  std::vector<Preference> preferred;

  [[nodiscard]] static Shared<NodeRules> from_json(JsonView pod_spec);
};

// A PodAffinityTerm. The API server has already merged its matchLabelKeys into the selector.
struct PodTerm {
  std::optional<Selector> selector;     // Unset selects no pod.
  std::vector<std::string> namespaces;  // The pod's own, if the term names none and selects none.
  std::optional<Selector> namespace_selector;
  std::string topology_key;
  std::int64_t weight = 0;  // Of a preference. Negative for anti-affinity.
};

struct SpreadConstraint {
  std::optional<Selector> selector;  // Unset selects no pod.
  std::vector<std::string> match_label_keys;
  std::string topology_key;
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  bool honours_node_rules = true;
  bool honours_taints = false;
};

// Where a pod may run, and would like to, with regard to other pods.
struct PeerRules {
  std::vector<PodTerm> affinity;
  std::vector<PodTerm> anti_affinity;
  std::vector<PodTerm> preferred;
  std::vector<SpreadConstraint> required_spread;
  std::vector<SpreadConstraint> preferred_spread;

  [[nodiscard]] static Shared<PeerRules> from_json(JsonView pod_spec, const std::string& ns);
};

}  // namespace refit::model
