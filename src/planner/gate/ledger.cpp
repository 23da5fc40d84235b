#include "planner/gate/ledger.hpp"

#include <algorithm>

#include "base/sets.hpp"
#include "model/neighbours.hpp"
#include "planner/gate/control_plane.hpp"
#include "planner/gate/drain.hpp"

namespace refit::gate {
namespace {

bool is_out_of_service(const planner::Cluster& cluster, const model::Node& node) {
  return !node.ready() || is_cordoned_by_others(cluster, node) || model::is_being_removed(node) ||
         std::ranges::count(node.ailments, model::network_unavailable) > 0;
}

using Record = Result<std::optional<model::Hold>>;

bool only_waits(const model::Hold& hold) {
  return hold.in<model::Holding>() != nullptr && !hold.disturbed && !hold.evicting &&
         hold.holders.size() == 1 && !hold.holders.front().evicting_since &&
         (hold.waits_for(Reason::ProtectedPods) || hold.waits_for(Reason::DrainOverdue));
}

// A label such as a GPU's clique can vanish while the node is worked on.
std::string domain_of(const model::Node& node, const Record& hold, const std::string& key) {
  const bool is_recorded = hold && *hold && (*hold)->takes_share() && (*hold)->domains.contains(key);
  return std::string(model::value_of(is_recorded ? (*hold)->domains : node.labels, key));
}

void add_hold(const Record& hold, Standing& standing) {
  if (hold && (!*hold || !(*hold)->takes_share())) return;
  // A record that cannot be read is taken to cost all that it could.
  standing.held = true;
  planner::Names kinds(standing.holder_kinds.begin(), standing.holder_kinds.end());
  for (const auto& holder : hold ? (*hold)->holders : std::vector<model::Holder>(1))
    kinds.insert(holder.id.kind);
  standing.holder_kinds.assign(kinds.begin(), kinds.end());
  standing.uncounted = standing.uncounted && hold && (*hold)->uncounted;
}

}  // namespace

Result<std::optional<model::Hold>> hold_on(const planner::Cluster& cluster, const model::Node& node,
                                           Instant now) {
  auto hold = TRY(model::Hold::of(node.annotations));
  for (const auto* kind : cluster.kinds) kind->adopt_holds(node, now, hold);
  return hold;
}

bool is_cordoned_by_others(const planner::Cluster& cluster, const model::Node& node) {
  if (!node.unschedulable) return false;
  const auto hold = hold_on(cluster, node, Instant{}).value_or(std::nullopt);
  return !hold || hold->foreign_cordon || !(hold->cordons() || hold->reserves());
}

void Ledger::open(const planner::Store<model::MaintenancePolicy>& policies) {
  auto kept = std::pair(std::move(line), std::move(health));
  *this = {};
  std::tie(line, health) = std::move(kept);
  line.touch_all();
  for (const auto& [name, policy] : policies) usages_.push_back({policy});
}

bool Ledger::update(const planner::Cluster& cluster, const model::Node& node, const model::Node* granted) {
  Standing next{.out_of_service = is_out_of_service(cluster, node),
                .uncounted = node.has_runtime_required_taint(cluster.settings),
                .control_plane = runs_control_plane(node) ? node.name : ""};
  const auto hold = hold_on(cluster, node, Instant{});
  const auto coming = granted != nullptr ? hold_on(cluster, *granted, Instant{}) : Record();
  add_hold(hold, next);
  add_hold(coming, next);
  if (next.uncounted && !next.held) next.uncounted = pods_to_move(cluster, node).empty();
  for (std::size_t i = 0; i < usages_.size(); ++i) {
    const auto& policy = *usages_[i].policy;
    if (!policy.node_selector.matches(node.labels)) continue;
    next.limited = next.limited || policy.max_unavailable;
    next.policies.push_back({i, domain_of(node, hold, policy.topology_key)});
  }

  const auto known = standings_.find(node.name);
  const bool waits = hold && *hold && only_waits(**hold);
  const auto reserves = [](const Record& each) { return each && *each && (*each)->reserves(); };
  const bool is_reserved = reserves(hold) || reserves(coming);
  if (known != standings_.end() && known->second == next && waiting_.contains(node.name) == waits &&
      reserved_.contains(node.name) == is_reserved)
    return false;
  remove(node.name);
  if (waits) waiting_.insert(node.name);
  if (is_reserved) reserved_.insert(node.name);
  line.touch(node.name);
  count(node.name, next, +1);
  standings_.emplace(node.name, std::move(next));
  return true;
}

void Ledger::remove(const std::string& node) {
  if (const auto entry = standings_.extract(node)) count(node, entry.mapped(), -1);
  waiting_.erase(node);
  reserved_.erase(node);
}

void Ledger::count(const std::string& node, const Standing& standing, int sign) {
  if (standing.held) set_membership(held_, node, sign > 0);
  if (!standing.control_plane.empty()) set_membership(control_plane_, node, sign > 0);
  for (const auto& [index, domain] : standing.policies) {
    auto& usage = usages_[index];
    usage.matching += sign;
    if (standing.uncounted) continue;
    usage.selected += sign;
    if (usage.policy->domains_together && !domain.empty()) {
      set_membership(usage.domains[domain], node, sign > 0);
      if (usage.domains[domain].empty()) usage.domains.erase(domain);
    }
    if (standing.unavailable()) set_membership(usage.unavailable, node, sign > 0);
    if (!standing.held) continue;
    usage.held += sign;
    usage.held_domains[domain] += sign;
    if (usage.held_domains[domain] == 0) usage.held_domains.erase(domain);
    if (sign > 0) usage.last_domain = domain;
  }
}

const Standing& Ledger::standing(std::string_view node) const {
  static const Standing unknown;
  const auto found = standings_.find(node);
  return found == standings_.end() ? unknown : found->second;
}

const PolicyMatch* Ledger::joint_domain(const Standing& standing) const {
  for (const auto& match : standing.counted_by()) {
    if (usages_[match.policy].domains.contains(match.domain)) return &match;
  }
  return nullptr;
}

planner::Names Ledger::nodes_in(const PolicyMatch& joint_domain) const {
  planner::Names nodes;
  std::vector domains{&usages_[joint_domain.policy].domains.at(joint_domain.domain)};
  for (std::size_t next = 0; next < domains.size(); ++next) {
    for (const auto& node : *domains[next]) {
      if (!nodes.insert(node).second) continue;
      for (const auto& match : standing(node).counted_by()) {
        const auto& its = usages_[match.policy].domains;
        if (const auto found = its.find(match.domain);
            found != its.end() && std::ranges::count(domains, &found->second) == 0)
          domains.push_back(&found->second);
      }
    }
  }
  return nodes;
}

Policies Ledger::policies_of(std::string_view node) const {
  Policies policies;
  for (const auto& match : standing(node).policies) policies.push_back(usages_[match.policy].policy.get());
  return policies;
}

}  // namespace refit::gate
