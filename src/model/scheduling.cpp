#include "model/scheduling.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/intern.hpp"

namespace refit::model {
namespace {

constexpr std::string_view required_terms = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view preferred_terms = "preferredDuringSchedulingIgnoredDuringExecution";

void add_host_ports(std::vector<HostPort>& ports, JsonView container) {
  for (const JsonView port : container["ports"].array()) {
    if (port["hostPort"].integer() <= 0) continue;
    ports.push_back({port["hostIP"].text() == "0.0.0.0" ? "" : port["hostIP"].string(),
                     port["protocol"] ? port["protocol"].string() : "TCP", port["hostPort"].integer()});
  }
}

std::string key_of(const Needs& needs) {
  const auto& requests = needs.requests;
  auto key =
      fmt::format(FMT_COMPILE("{} {} {} {} {:d}{:d}{:d} {}:{}"), requests.cpu, requests.memory,
                  needs.priority, needs.time_to_stop.count(), needs.claims_devices, needs.ephemeral_volumes,
                  needs.gated, needs.other_scheduler.size(), needs.other_scheduler);
  for (const auto& [name, amount] : requests.others) key += fmt::format(" {:?}={}", name, amount);
  for (const auto& [address, protocol, port] : needs.host_ports) {
    key += fmt::format(" {:?}:{}/{:?}", address, port, protocol);
  }
  return key;
}

// One that cannot be read selects nothing, like one that is absent.
std::optional<Selector> optional_selector(JsonView written) {
  if (!written) return std::nullopt;
  auto selector = Selector::from_json(written);
  return selector ? std::optional(std::move(*selector)) : std::nullopt;
}

PodTerm pod_term(JsonView written, const std::string& ns, std::int64_t weight = 0) {
  PodTerm term{optional_selector(written["labelSelector"]), written["namespaces"].strings(),
               optional_selector(written["namespaceSelector"]), written["topologyKey"].string(), weight};
  if (term.namespaces.empty() && !written["namespaceSelector"]) term.namespaces = {ns};
  std::ranges::sort(term.namespaces);
  term.namespaces.erase(std::ranges::unique(term.namespaces).begin(), term.namespaces.end());
  return term;
}

SpreadConstraint spread_constraint(JsonView written) {
  return {optional_selector(written["labelSelector"]),
          written["matchLabelKeys"].strings(),
          written["topologyKey"].string(),
          written["maxSkew"].integer(1),
          written["minDomains"].integer(1),
          written["nodeAffinityPolicy"].text() != "Ignore",
          written["nodeTaintsPolicy"].text() == "Honor"};
}

}  // namespace

bool HostPort::clashes_with(const HostPort& other) const {
  return port == other.port && protocol == other.protocol &&
         (address.empty() || other.address.empty() || address == other.address);
}

Shared<Needs> Needs::from_json(JsonView pod_spec) {
  Needs needs{.requests = Resources::requested_by(pod_spec), .priority = pod_spec["priority"].integer()};
  for (const JsonView container : pod_spec["initContainers"].array()) {
    if (container["restartPolicy"].text() == "Always") add_host_ports(needs.host_ports, container);
  }
  for (const JsonView container : pod_spec["containers"].array()) add_host_ports(needs.host_ports, container);
  if (const auto name = pod_spec["schedulerName"].text(); name != "default-scheduler") {
    needs.other_scheduler = name;
  }
  needs.claims_devices = !pod_spec["resourceClaims"].array().empty();
  needs.ephemeral_volumes = std::ranges::any_of(
      pod_spec["volumes"].array(), [](JsonView volume) { return static_cast<bool>(volume["ephemeral"]); });
  needs.gated = !pod_spec["schedulingGates"].array().empty();
  needs.time_to_stop = std::chrono::seconds(
      std::clamp<std::int64_t>(pod_spec["terminationGracePeriodSeconds"].integer(30), 0, INT32_MAX));
  return Shared<Needs>::interned(key_of(needs), [&] { return std::move(needs); });
}

Shared<NodeRules> NodeRules::from_json(JsonView pod_spec) {
  const auto affinity = pod_spec["affinity"]["nodeAffinity"];
  return intern_decoded({pod_spec["nodeSelector"], affinity}, [&] {
    NodeRules rules{pod_spec["nodeSelector"].string_map(), NodeAffinity::required_by(pod_spec)};
    for (const JsonView each : affinity[preferred_terms].array()) {
      rules.preferred.push_back({each["weight"].integer(), NodeTerm::from_json(each["preference"])});
    }
    return rules;
  });
}

Shared<PeerRules> PeerRules::from_json(JsonView pod_spec, const std::string& ns) {
  const auto near = pod_spec["affinity"]["podAffinity"];
  const auto apart = pod_spec["affinity"]["podAntiAffinity"];
  const auto spread = pod_spec["topologySpreadConstraints"];
  const auto decode = [&] {
    PeerRules rules;
    for (const auto& term : near[required_terms].array()) rules.affinity.push_back(pod_term(term, ns));
    for (const auto& term : apart[required_terms].array()) rules.anti_affinity.push_back(pod_term(term, ns));
    for (const auto& [terms, sign] : {std::pair(near, 1), std::pair(apart, -1)}) {
      for (const JsonView each : terms[preferred_terms].array()) {
        rules.preferred.push_back(pod_term(each["podAffinityTerm"], ns, sign * each["weight"].integer()));
      }
    }
    for (const JsonView each : spread.array()) {
      const bool preferred = each["whenUnsatisfiable"].text() == "ScheduleAnyway";
      (preferred ? rules.preferred_spread : rules.required_spread).push_back(spread_constraint(each));
    }
    return rules;
  };
  return intern_decoded({near, apart, spread}, decode, ns);
}

}  // namespace refit::model
