#include "planner/gate/fleet_rules.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/neighbours.hpp"
#include "planner/gate/control_plane.hpp"

namespace refit::gate {
namespace {

std::vector<std::string> first_names(const planner::Names& names, std::size_t most) {
  return {names.begin(), std::next(names.begin(), static_cast<std::ptrdiff_t>(std::min(most, names.size())))};
}

}  // namespace

FleetRules::FleetRules(const planner::Cluster& cluster, const Ledger& ledger, Instant now)
    : cluster_(cluster), ledger_(ledger), now_(now), promised_(ledger.usages().size()) {}

std::optional<Wait> FleetRules::ask(const Standing& standing) const {
  if (auto wait = ask_stop(standing)) return wait;
  if (auto wait = ask_window(standing)) return wait;
  if (auto wait = ask_health(standing)) return wait;
  return ask_room(standing);
}

std::optional<Wait> FleetRules::ask_health(const Standing& standing) const {
  for (const auto& match : standing.counted_by()) {
    const auto& policy = *ledger_.usages()[match.policy].policy;
    for (const auto& check : policy.health_checks) {
      const auto [state, message] = ledger_.health_of(policy, check);
      if (state == model::Health::Quiet) continue;
      const auto what = state == model::Health::Firing    ? "returns " + message
                        : state == model::Health::Failing ? "fails: " + message
                                                          : "has yet to be answered";
      return Wait{state == model::Health::Firing ? Reason::HealthCheckFiring : Reason::HealthCheckFailing,
                  fmt::format("health check {} of MaintenancePolicy {} {}", check.name, policy.name, what)};
    }
  }
  return std::nullopt;
}

std::optional<Wait> FleetRules::ask_stop(const Standing& standing) const {
  if (auto wait = pause_of(ledger_, standing)) return wait;
  for (const auto& match : standing.counted_by()) {
    const auto& policy = *ledger_.usages()[match.policy].policy;
    if (!policy.problem.empty()) {
      return Wait{Reason::InvalidPolicy,
                  fmt::format("MaintenancePolicy {} is invalid: {}", policy.name, policy.problem)};
    }
    if (auto wait = ask_schedule(match.policy); wait && wait->reason == Reason::Blackout) return wait;
    if (policy.max_unavailable && policy.max_unavailable->count == 0)
      return Wait{Reason::BudgetUsed, fmt::format("MaintenancePolicy {} has maxUnavailable 0", policy.name)};
  }
  return std::nullopt;
}

std::optional<Wait> FleetRules::ask_window(const Standing& standing) const {
  for (const auto& match : standing.counted_by()) {
    if (auto wait = ask_schedule(match.policy)) return wait;
  }
  return std::nullopt;
}

std::optional<Wait> FleetRules::ask_room(const Standing& standing) const {
  for (const auto& match : standing.counted_by()) {
    if (auto wait = ask_budget(match, standing)) return wait;
    if (auto wait = standing.held ? std::nullopt : ask_domain(match)) return wait;
  }
  return ask_control_plane(standing);
}

std::optional<Wait> FleetRules::ask_domains(const Standing& standing) const {
  for (const auto& match : standing.counted_by()) {
    if (auto wait = ask_domain(match)) return wait;
  }
  return std::nullopt;
}

const model::Opening& FleetRules::opening(std::size_t policy) const {
  auto& known = promised_[policy].opening;
  if (!known) known = ledger_.usages()[policy].policy->schedule.at(now_);
  return *known;
}

std::optional<Wait> FleetRules::ask_schedule(std::size_t index) const {
  const auto& policy = *ledger_.usages()[index].policy;
  const auto* opening = &this->opening(index);
  if (opening->open) return std::nullopt;

  auto next =
      opening->changes ? "it next opens at " + format_time(*opening->changes) : "no opening is in sight";
  if (const auto zones = policy.schedule.unknown_zones(); !zones.empty()) next += "; " + zones;
  if (const auto* blackout = opening->blackout) {
    return Wait{Reason::Blackout,
                fmt::format("MaintenancePolicy {} is in a blackout{}; {}", policy.name,
                            blackout->reason.empty() ? "" : " (" + blackout->reason + ")", next),
                opening->changes};
  }
  return Wait{Reason::OutsideWindow,
              fmt::format("MaintenancePolicy {} is outside its windows; {}", policy.name, next),
              opening->changes};
}

std::optional<Wait> FleetRules::ask_budget(const PolicyMatch& match, const Standing& standing) const {
  const auto& usage = ledger_.usages()[match.policy];
  const auto& policy = *usage.policy;
  if (!policy.max_unavailable) return std::nullopt;
  const auto most = policy.max_unavailable->ceiling(usage.selected);
  const auto promised = promised_[match.policy].nodes;
  if (standing.unavailable() || std::ssize(usage.unavailable) + promised < most) return std::nullopt;

  auto cause = fmt::format("MaintenancePolicy {} allows {} unavailable", policy.name, most);
  if (!usage.unavailable.empty()) {
    constexpr std::size_t named = 5;
    cause += fmt::format(", and {} {} ({}{})", usage.unavailable.size(),
                         usage.unavailable.size() == 1 ? "is" : "are",
                         some_of(first_names(usage.unavailable, named), named),
                         usage.unavailable.size() > named ? ", ..." : "");
  }
  if (promised > 0) cause += fmt::format(", with {} next in line", promised);
  return Wait{Reason::BudgetUsed, std::move(cause)};
}

std::optional<Wait> FleetRules::ask_domain(const PolicyMatch& match) const {
  const auto& usage = ledger_.usages()[match.policy];
  const auto& policy = *usage.policy;
  if (policy.topology_key.empty()) return std::nullopt;
  auto domains = promised_[match.policy].domains;
  for (const auto& [domain, nodes] : usage.held_domains) {
    if (nodes > 1 || domain != promised_[match.policy].domain_taken_back) domains.insert(domain);
  }
  // An urgent hold can have opened a domain too many. Other work does not follow it there.
  if (std::ssize(domains) + (domains.contains(match.domain) ? 0 : 1) <= policy.max_domains)
    return std::nullopt;
  std::vector<std::string> names;
  for (const auto& domain : domains) names.push_back(domain.empty() ? "(no label)" : domain);
  return Wait{Reason::OtherDomain,
              fmt::format("MaintenancePolicy {} allows holds in {} of {} at a time, now {}", policy.name,
                          policy.max_domains, policy.topology_key, some_of(names, 5))};
}

std::optional<Wait> FleetRules::ask_control_plane(const Standing& standing) const {
  if (standing.control_plane.empty()) return std::nullopt;
  for (const auto& name : ledger_.control_plane()) {
    if (name == standing.control_plane) continue;
    if (!standing.held && (ledger_.standing(name).held || name == claimed_control_plane_)) {
      return Wait{Reason::ControlPlane, fmt::format("control-plane node {} goes first", name)};
    }
  }
  auto fault = control_plane_fault(cluster_, ledger_.control_plane(), standing.control_plane);
  return fault.empty() ? std::nullopt : std::optional(Wait{Reason::ControlPlane, std::move(fault)});
}

void FleetRules::promise(const Standing& standing) {
  if (standing.held) return;
  if (!standing.control_plane.empty()) claimed_control_plane_ = standing.control_plane;
  for (const auto& [policy, domain] : standing.counted_by()) {
    promised_[policy].nodes += standing.unavailable() ? 0 : 1;
    promised_[policy].domains.insert(domain);
  }
}

Standing FleetRules::take_back(Standing standing) {
  if (!std::exchange(standing.held, false)) return standing;
  for (const auto& [policy, domain] : standing.policies) {
    promised_[policy].nodes -= standing.out_of_service ? 0 : 1;
    promised_[policy].domain_taken_back = domain;
  }
  return standing;
}

bool FleetRules::in_last_domain(const Standing& standing) const {
  return std::ranges::all_of(standing.policies, [&](const PolicyMatch& match) {
    const auto& last = ledger_.usages()[match.policy].last_domain;
    return !last || *last == match.domain;
  });
}

std::optional<Wait> unfit_for_work(const model::Node& node, bool tolerates_not_ready) {
  if (model::is_being_removed(node)) return Wait{Reason::NodeDeleting, "the node is being deleted"};
  if (node.unreachable()) return Wait{Reason::NodeSilent, "the node's kubelet is silent"};
  if (!node.ready() && !tolerates_not_ready) return Wait{Reason::NodeNotReady, "the node is not Ready"};
  return std::nullopt;
}

std::optional<Wait> unfit_for_agent(const model::Settings& settings, const model::Node& node,
                                    bool has_own_agent) {
  if (const auto& system = *node.operating_system; !system.empty() && system != "linux") {
    return Wait{Reason::UnsupportedPlatform,
                fmt::format("the node runs {}, and steps run only on Linux", shorten(system, 40))};
  }
  const auto& architecture = *node.architecture;
  const auto built_for = settings.architectures_of_agent();
  if (has_own_agent || architecture.empty() || built_for.empty() ||
      std::ranges::count(split(built_for, ','), architecture) > 0)
    return std::nullopt;
  return Wait{Reason::UnsupportedPlatform, fmt::format("the node is {}, and the agent is built for {}",
                                                       shorten(architecture, 40), built_for)};
}

std::optional<Wait> unfit_for_commands(const planner::Cluster& cluster, const model::Node& node) {
  if (auto wait = unfit_for_work(node, true)) return wait;
  return unfit_for_agent(cluster.settings, node);
}

std::optional<Wait> pause_of(const Ledger& ledger, const Standing& standing) {
  for (const auto& match : standing.policies) {
    if (const auto& policy = *ledger.usages()[match.policy].policy; policy.paused)
      return Wait{Reason::PolicyPaused, fmt::format("MaintenancePolicy {} is paused", policy.name)};
  }
  return std::nullopt;
}

}  // namespace refit::gate
