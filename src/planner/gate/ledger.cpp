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

void add_hold(const planner::Cluster& cluster, const model::Node& node, Standing& standing) {
  const auto hold = hold_on(cluster, node, Instant{});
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
  return !hold || hold->foreign_cordon || !hold->cordons();
}

void Ledger::open(const planner::Store<model::MaintenancePolicy>& policies) {
  *this = {};
  for (const auto& [name, policy] : policies) usages_.push_back({policy});
}

bool Ledger::update(const planner::Cluster& cluster, const model::Node& node, const model::Node* granted) {
  Standing next{.out_of_service = is_out_of_service(cluster, node),
                .uncounted = node.has_runtime_required_taint(cluster.settings),
                .control_plane = runs_control_plane(node) ? node.name : ""};
  add_hold(cluster, node, next);
  if (granted != nullptr) add_hold(cluster, *granted, next);
  if (next.uncounted && !next.held) next.uncounted = pods_to_move(cluster, node).empty();
  for (std::size_t i = 0; i < usages_.size(); ++i) {
    const auto& policy = *usages_[i].policy;
    if (!policy.node_selector.matches(node.labels)) continue;
    next.limited = next.limited || policy.max_unavailable;
    next.policies.push_back({i, std::string(model::value_of(node.labels, policy.topology_key))});
  }

  const auto known = standings_.find(node.name);
  if (known != standings_.end() && known->second == next) return false;
  remove(node.name);
  count(node.name, next, +1);
  standings_.emplace(node.name, std::move(next));
  return true;
}

void Ledger::remove(const std::string& node) {
  if (const auto entry = standings_.extract(node)) count(node, entry.mapped(), -1);
}

void Ledger::count(const std::string& node, const Standing& standing, int sign) {
  if (standing.held) set_membership(held_, node, sign > 0);
  if (!standing.control_plane.empty()) set_membership(control_plane_, node, sign > 0);
  for (const auto& [index, domain] : standing.policies) {
    auto& usage = usages_[index];
    usage.matching += sign;
    if (standing.uncounted) continue;
    usage.selected += sign;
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

Policies Ledger::policies_of(std::string_view node) const {
  Policies policies;
  for (const auto& match : standing(node).policies) policies.push_back(usages_[match.policy].policy.get());
  return policies;
}

}  // namespace refit::gate
