#include "planner/gate/ledger.hpp"

#include <algorithm>

#include "base/sets.hpp"
#include "planner/gate/drain.hpp"

namespace refit::gate {
namespace {

bool of_skyhook(const model::Holder& holder) { return holder.id.kind == model::skyhook_api.kind; }

void add_hold(const planner::Cluster& cluster, const model::Node& node, Standing& standing) {
  const auto hold = hold_on(cluster, node, Instant{});
  if (hold && (!*hold || (*hold)->retry_at)) return;
  // A record that cannot be read is taken to cost all that it could.
  standing.held = true;
  standing.held_by_skyhook =
      standing.held_by_skyhook || !hold || std::ranges::any_of((*hold)->holders, of_skyhook);
  standing.uncounted = standing.uncounted && hold && (*hold)->uncounted;
}

}  // namespace

Result<std::optional<model::Hold>> hold_on(const planner::Cluster& cluster, const model::Node& node,
                                           Instant now) {
  auto hold = TRY(model::Hold::of(node.annotations));
  if (!node.unschedulable) return hold;
  const auto& api = model::skyhook_api;
  const auto prefix = api.cordon("");
  for (auto key = node.annotations.lower_bound(prefix);
       key != node.annotations.end() && key->first.starts_with(prefix); ++key) {
    const auto name = key->first.substr(prefix.size());
    if (!hold || hold->retry_at || hold->released) hold = model::Hold{.since = now, .boot_id = node.boot_id};
    if (std::ranges::any_of(hold->holders, [&](const model::Holder& each) {
          return of_skyhook(each) && each.id.name == name;
        })) {
      continue;
    }
    const auto* skyhook = cluster.skyhooks.get(name);
    hold->disturbed = true;
    hold->holders.push_back({.id = {std::string(api.kind), name, skyhook != nullptr ? skyhook->uid : ""},
                             .since = now,
                             .disturbed = true});
  }
  return hold;
}

void Ledger::open(const planner::Store<model::MaintenancePolicy>& policies) {
  *this = {};
  for (const auto& [name, policy] : policies) accounts_.push_back({policy});
}

bool Ledger::enter(const planner::Cluster& cluster, const model::Node& node, const model::Node* granted) {
  Standing next{.out_of_service = node.unschedulable || !node.ready(),
                .uncounted = node.has_taint(cluster.settings.runtime_required_taint),
                .control_plane = node.control_plane() ? node.name : ""};
  add_hold(cluster, node, next);
  if (granted != nullptr) add_hold(cluster, *granted, next);
  if (next.uncounted && !next.held) next.uncounted = pods_to_move(cluster, node).empty();
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const auto& policy = *accounts_[i].policy;
    if (!policy.node_selector.matches(node.labels)) continue;
    next.governors.push_back({i, std::string(model::value_of(node.labels, policy.topology_key))});
  }

  const auto known = standings_.find(node.name);
  if (known != standings_.end() && known->second == next) return false;
  strike(node.name);
  count(node.name, next, +1);
  standings_.emplace(node.name, std::move(next));
  return true;
}

void Ledger::strike(const std::string& node) {
  if (const auto entry = standings_.extract(node)) count(node, entry.mapped(), -1);
}

void Ledger::count(const std::string& node, const Standing& standing, int sign) {
  if (standing.held) set_membership(held_, node, sign > 0);
  if (!standing.control_plane.empty()) set_membership(control_plane_, node, sign > 0);
  if (standing.uncounted) return;
  for (const auto& [index, domain] : standing.governors) {
    auto& account = accounts_[index];
    account.selected += sign;
    if (standing.unavailable()) set_membership(account.unavailable, node, sign > 0);
    if (!standing.held) continue;
    account.held += sign;
    account.held_domains[domain] += sign;
    if (account.held_domains[domain] == 0) account.held_domains.erase(domain);
    if (sign > 0) account.last_domain = domain;
  }
}

const Standing& Ledger::standing(std::string_view node) const {
  static const Standing unknown;
  const auto found = standings_.find(node);
  return found == standings_.end() ? unknown : found->second;
}

std::vector<const model::MaintenancePolicy*> Ledger::policies_of(std::string_view node) const {
  std::vector<const model::MaintenancePolicy*> policies;
  for (const auto& governor : standing(node).governors)
    policies.push_back(accounts_[governor.account].policy.get());
  return policies;
}

}  // namespace refit::gate
