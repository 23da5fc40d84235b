#include "planner/gate/ledger.hpp"

#include <algorithm>
#include <span>

#include "base/sets.hpp"
#include "planner/gate/drain.hpp"

namespace refit::gate {
namespace {

std::optional<std::string_view> name_in_cordon_key(std::string_view key) {
  static const std::array prefixes{model::skyhook_api.cordon(""), model::nodewright_api.cordon("")};
  for (const auto& prefix : prefixes) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return std::nullopt;
}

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

bool of_skyhook(const model::Holder& holder) { return model::api_of_kind(holder.id.kind) != nullptr; }

bool is_cordon_key(std::string_view key) { return name_in_cordon_key(key).has_value(); }

Result<std::optional<model::Hold>> hold_on(const planner::Cluster& cluster, const model::Node& node,
                                           Instant now) {
  auto hold = TRY(model::Hold::of(node.annotations));
  for (auto& holder : hold ? std::span(hold->holders) : std::span<model::Holder>()) {
    const auto heir = of_skyhook(holder) ? cluster.live_skyhook(holder.id.name) : nullptr;
    const bool is_listed =
        heir && std::ranges::count(hold->holders, heir->holder_id(), &model::Holder::id) > 0;
    if (heir && heir->api->kind != holder.id.kind && !is_listed) holder.id = heir->holder_id();
  }
  if (!node.unschedulable) return hold;
  for (const auto& item : node.annotations) {
    const auto name = name_in_cordon_key(item.first);
    if (!name) continue;
    if (!hold || hold->retry_at || hold->released) {
      hold = model::Hold{.since = now,
                         .foreign_cordon = model::api_with(node.annotations,
                                                           &model::Api::runtime_required_cordon) != nullptr,
                         .boot_id = node.boot_id};
    }
    const auto is_named = [&](const model::Holder& each) {
      return of_skyhook(each) && each.id.name == *name;
    };
    if (std::ranges::any_of(hold->holders, is_named)) continue;
    const auto skyhook = cluster.live_skyhook(*name);
    const model::HolderId gone{std::string(model::skyhook_api.kind), std::string(*name)};
    hold->disturbed = true;
    hold->holders.push_back({.id = skyhook ? skyhook->holder_id() : gone, .since = now, .disturbed = true});
  }
  return hold;
}

void Ledger::open(const planner::Store<model::MaintenancePolicy>& policies) {
  *this = {};
  for (const auto& [name, policy] : policies) accounts_.push_back({policy});
}

bool Ledger::enter(const planner::Cluster& cluster, const model::Node& node, const model::Node* granted) {
  Standing next{.out_of_service = node.unschedulable || !node.ready(),
                .uncounted = node.has_runtime_required_taint(cluster.settings),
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
