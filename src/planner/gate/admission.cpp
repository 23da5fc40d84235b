#include "planner/gate/admission.hpp"

#include <algorithm>

#include "planner/plan.hpp"

namespace refit::gate {
namespace {

// Empty if the control-plane node can stand in for another.
std::string control_plane_fault(const planner::Cluster& cluster, const model::Node& node) {
  if (!node.ready()) return fmt::format("control-plane node {} is not Ready", node.name);
  for (const auto* pod : cluster.pods_on(node.name)) {
    const auto component = model::value_of(pod->labels, "component");
    if (pod->mirror && (!pod->ready() || pod->terminating) &&
        (component == "kube-apiserver" || component == "etcd")) {
      return fmt::format("pod {} on control-plane node {} is not ready", pod->key(), node.name);
    }
  }
  return {};
}

std::vector<std::string> first_names(const planner::Names& names, std::size_t most) {
  return {names.begin(), std::next(names.begin(), static_cast<std::ptrdiff_t>(std::min(most, names.size())))};
}

}  // namespace

Admission::Admission(const planner::Cluster& cluster, const Ledger& ledger, Instant now)
    : cluster_(cluster), ledger_(ledger), now_(now), claims_(ledger.accounts().size()) {}

std::optional<Wait> Admission::ask(const Standing& standing) const {
  if (!standing.uncounted) {
    for (const auto& governor : standing.governors) {
      if (auto wait = ask_schedule(governor.account)) return wait;
    }
    for (const auto& governor : standing.governors) {
      if (auto wait = ask_budget(governor, standing)) return wait;
      if (auto wait = standing.held ? std::nullopt : ask_domain(governor)) return wait;
    }
  }
  return ask_control_plane(standing);
}

std::optional<Wait> Admission::ask_schedule(std::size_t account) const {
  const auto& policy = *ledger_.accounts()[account].policy;
  if (!policy.problem.empty()) {
    return Wait{Reason::InvalidPolicy,
                fmt::format("MaintenancePolicy {} is invalid: {}", policy.name, policy.problem)};
  }
  auto& opening = claims_[account].opening;
  if (!opening) opening = policy.schedule.at(now_);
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

std::optional<Wait> Admission::ask_budget(const Governor& governor, const Standing& standing) const {
  const auto& account = ledger_.accounts()[governor.account];
  const auto& policy = *account.policy;
  if (!policy.max_unavailable) return std::nullopt;
  const auto most = policy.max_unavailable->ceiling(account.selected);
  if (most == 0)
    return Wait{Reason::BudgetUsed, fmt::format("MaintenancePolicy {} has maxUnavailable 0", policy.name)};
  const auto promised = claims_[governor.account].nodes;
  if (standing.unavailable() || std::ssize(account.unavailable) + promised < most) return std::nullopt;

  auto cause = fmt::format("MaintenancePolicy {} allows {} unavailable", policy.name, most);
  if (!account.unavailable.empty()) {
    constexpr std::size_t named = 5;
    cause += fmt::format(", and {} {} ({}{})", account.unavailable.size(),
                         account.unavailable.size() == 1 ? "is" : "are",
                         planner::some_of(first_names(account.unavailable, named), named),
                         account.unavailable.size() > named ? ", ..." : "");
  }
  if (promised > 0) cause += fmt::format(", with {} next in line", promised);
  return Wait{Reason::BudgetUsed, std::move(cause)};
}

std::optional<Wait> Admission::ask_domain(const Governor& governor) const {
  const auto& account = ledger_.accounts()[governor.account];
  const auto& policy = *account.policy;
  if (policy.topology_key.empty()) return std::nullopt;
  auto domains = claims_[governor.account].domains;
  for (const auto& [domain, nodes] : account.held_domains) {
    if (nodes > 1 || domain != claims_[governor.account].domain_taken_back) domains.insert(domain);
  }
  // An urgent hold can have opened a domain too many. Other work does not follow it there.
  if (std::ssize(domains) + (domains.contains(governor.domain) ? 0 : 1) <= policy.max_domains)
    return std::nullopt;
  std::vector<std::string> names;
  for (const auto& domain : domains) names.push_back(domain.empty() ? "(no label)" : domain);
  return Wait{Reason::OtherDomain,
              fmt::format("MaintenancePolicy {} allows holds in {} of {} at a time, now {}", policy.name,
                          policy.max_domains, policy.topology_key, planner::some_of(names, 5))};
}

std::optional<Wait> Admission::ask_control_plane(const Standing& standing) const {
  if (standing.control_plane.empty()) return std::nullopt;
  for (const auto& name : ledger_.control_plane()) {
    if (name == standing.control_plane) continue;
    if (!standing.held && (ledger_.standing(name).held || name == claimed_control_plane_)) {
      return Wait{Reason::ControlPlane, fmt::format("control-plane node {} goes first", name)};
    }
    if (auto fault = control_plane_fault(cluster_, *cluster_.nodes.get(name)); !fault.empty()) {
      return Wait{Reason::ControlPlane, std::move(fault)};
    }
  }
  return std::nullopt;
}

void Admission::claim(const Standing& standing) {
  if (standing.held) return;
  if (!standing.control_plane.empty()) claimed_control_plane_ = standing.control_plane;
  if (standing.uncounted) return;
  for (const auto& [account, domain] : standing.governors) {
    claims_[account].nodes += standing.unavailable() ? 0 : 1;
    claims_[account].domains.insert(domain);
  }
}

Standing Admission::take_back(Standing standing) {
  if (!std::exchange(standing.held, false)) return standing;
  for (const auto& [account, domain] : standing.governors) {
    claims_[account].nodes -= standing.out_of_service ? 0 : 1;
    claims_[account].domain_taken_back = domain;
  }
  return standing;
}

bool Admission::exceeds_policies(const Standing& standing, bool cost_a_share) const {
  return !standing.uncounted && std::ranges::any_of(standing.governors, [&](const Governor& governor) {
    const auto& account = ledger_.accounts()[governor.account];
    const auto& policy = *account.policy;
    return (cost_a_share && policy.max_unavailable &&
            std::ssize(account.unavailable) > policy.max_unavailable->ceiling(account.selected)) ||
           (!policy.topology_key.empty() && std::ssize(account.held_domains) > policy.max_domains);
  });
}

bool Admission::shares_control_plane(const Standing& standing) const {
  return !standing.control_plane.empty() &&
         std::ranges::any_of(ledger_.control_plane(), [&](const std::string& name) {
           return name != standing.control_plane && ledger_.standing(name).held;
         });
}

bool Admission::in_last_domain(const Standing& standing) const {
  return std::ranges::all_of(standing.governors, [&](const Governor& governor) {
    const auto& last = ledger_.accounts()[governor.account].last_domain;
    return !last || *last == governor.domain;
  });
}

std::optional<Wait> unfit_for_work(const model::Node& node, bool tolerates_not_ready) {
  if (node.deleting) return Wait{Reason::NodeDeleting, "the node is being deleted"};
  if (node.readiness == model::Readiness::Silent)
    return Wait{Reason::NodeSilent, "the node's kubelet is silent"};
  if (!node.ready() && !tolerates_not_ready) return Wait{Reason::NodeNotReady, "the node is not Ready"};
  return std::nullopt;
}

}  // namespace refit::gate
