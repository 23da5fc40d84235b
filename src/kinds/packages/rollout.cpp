#include "kinds/packages/rollout.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace refit::packages {

Rollout::Rollout(const planner::Cluster& cluster, const gate::Ledger& ledger,
                 std::shared_ptr<const Skyhook> object,
                 const std::shared_ptr<const DeploymentPolicy>& named_policy)
    : skyhook(std::move(object)),
      policy(named_policy && named_policy->problem.empty() ? named_policy : nullptr),
      compartments(skyhook->spec, policy.get()),
      wanted_configs(configs_of_spec(skyhook->spec)),
      packages_json(render_packages_json(cluster.settings, skyhook->spec)) {
  if (const auto& named = skyhook->spec.deployment_policy; !named.empty() && !policy) {
    policy_problem = fmt::format("DeploymentPolicy \"{}\" {}", named,
                                 !named_policy ? "not found" : "is invalid: " + named_policy->problem);
  }
  for (const auto& [name, node] : cluster.nodes) compartments.update(*node, ledger.standing(name));
  for (const auto& [name, package] : skyhook->spec.packages) {
    note_config_map(cluster, package_config_map_name(*skyhook, package));
  }
  for (const auto& [key, map] : cluster.config_maps) {
    if (map->skyhook == skyhook->name) note_config_map(cluster, map->name);
  }
}

bool Rollout::update(const planner::Cluster& cluster, const model::Node& node,
                     const gate::Standing& standing) {
  const auto selected = compartments.selected();
  const bool moved = compartments.update(node, standing);
  if (selected != compartments.selected()) {
    reports.remove(node.name);
    note_config_map(cluster, node_config_map_name(*skyhook, node.name));
  }
  return moved;
}

bool Rollout::remove(const planner::Cluster& cluster, const std::string& node) {
  const bool moved = compartments.remove(node);
  reports.remove(node);
  residue.erase(node);
  verifications.erase(node);
  declined.erase(node);
  note_config_map(cluster, node_config_map_name(*skyhook, node));
  return moved;
}

bool Rollout::note_config_map(const planner::Cluster& cluster, const std::string& name) {
  const auto* map = cluster.config_map(name);
  if (map != nullptr && map->skyhook != skyhook->name) map = nullptr;
  unwanted_config_maps.erase(name);
  if (map != nullptr && !map->node.empty()) {
    if (!compartments.of(map->node)) unwanted_config_maps.insert(name);
    return false;
  }
  for (const auto& [key, package] : skyhook->spec.packages) {
    if (name != package_config_map_name(*skyhook, package)) continue;
    const auto before = configs;
    configs.erase(key);
    // One left by an earlier Skyhook of this name is about to be collected, so no pod may rely on it.
    if (map != nullptr && skyhook->owns(map->owner)) {
      configs[key] = map->digests;
    } else if (package.config_map.empty()) {
      configs[key] = {};
    }
    const auto live = configs.find(key);
    digests[key] = digests_of({.settings = cluster.settings,
                               .skyhook = *skyhook,
                               .package = package,
                               .stage = model::Stage::Apply,
                               .config = live == configs.end() ? nullptr : &live->second});
    std::string validated = skyhook->generation_id();
    for (const auto& item : configs) validated += to_text(to_json(item.second));
    validation_digest = model::short_digest(validated);
    return configs != before;
  }
  if (map != nullptr) unwanted_config_maps.insert(name);
  return false;
}

bool Rollout::record(const model::Node& node, NodeResult result) {
  bool changed = result.residue ? residue.insert(node.name).second : residue.erase(node.name) > 0;
  changed = planner::replace_entry(verifications, node.name, result.verification) || changed;
  if (!result.report || result.report->eligibility != Eligibility::MayJoin) declined.erase(node.name);
  if (!result.report) return reports.remove(node.name) || changed;
  auto state = node.annotations.find(state_key);
  if (state == node.annotations.end()) state = node.annotations.find(other_state_key);
  return reports.update(node.name, std::move(*result.report),
                        state == node.annotations.end() ? nullptr : &state->second) ||
         changed;
}

bool Rollout::conclude() {
  const auto before = std::pair(finished, cleaning);
  const bool valid = skyhook->problem.empty();
  finished = valid && reports.counts().done == compartments.selected() && !config_pending();
  cleaning =
      skyhook->deleting && !may_have_successor &&
      (!valid || !skyhook->has_finalizer() || (!deletion_block() && reports.counts().to_uninstall == 0));
  const bool finishing_matters = skyhook->spec.sequence_all || skyhook->disabled();
  return cleaning != before.second || (finished != before.first && finishing_matters);
}

std::optional<DeletionBlock> Rollout::deletion_block() const {
  if (!skyhook->deleting) return std::nullopt;
  const auto can_uninstall = [](const auto& item) { return item.second.uninstall_enabled; };
  if (reports.counts().malformed > 0 && std::ranges::any_of(skyhook->spec.packages, can_uninstall)) {
    return DeletionBlock::Malformed;
  }
  if (reports.counts().to_uninstall == 0) return std::nullopt;
  if (skyhook->paused()) return DeletionBlock::Paused;
  if (skyhook->disabled()) return DeletionBlock::Disabled;
  return std::nullopt;
}

bool Rollout::stopped(std::size_t compartment) const {
  const auto& states = skyhook->status.batches.states;
  const auto state = states.find(compartments.name(compartment));
  return compartments.strategy(compartment) && state != states.end() && state->second.should_stop;
}

std::optional<gate::Wait> Rollout::budget_wait(const gate::Ledger& ledger, std::size_t compartment,
                                               const gate::Standing& standing, std::int64_t promised) const {
  const auto limit = compartments.most_held(compartment);
  if (!compartments.bounds(standing) || compartments.held(compartment) + promised < limit)
    return std::nullopt;
  std::vector<std::string> held;
  for (const auto& node : ledger.held()) {
    const auto& other = ledger.standing(node);
    if (held_by_skyhook(other) && compartments.bounds(other) && compartments.of(node) == compartment)
      held.push_back(node);
  }
  const auto owner = skyhook->holder_id().text();
  const auto budget =
      policy
          ? fmt::format("compartment {} of DeploymentPolicy {}", compartments.name(compartment), policy->name)
      : compartments.states_limit() ? fmt::format("the interruptionBudget of {}", owner)
                                    : fmt::format("{} states no limit, so it holds {}% of its nodes. That",
                                                  owner, *gate::default_budget.percent);
  return gate::Wait{gate::Reason::BudgetUsed,
                    fmt::format("{} allows {} held, and it is used by {}", budget, limit,
                                held.empty() ? "nodes that are next in line" : some_of(held, 5))};
}

std::shared_ptr<const Skyhook> Objects::live(std::string_view name) const {
  if (auto newer = nodewrights.held(name)) return newer;
  auto older = skyhooks.held(name);
  return older && !older->superseded() ? older : nullptr;
}

std::shared_ptr<const DeploymentPolicy> Objects::policy_of(const Skyhook& skyhook) const {
  auto own = skyhook_policies.held(skyhook.spec.deployment_policy);
  auto other = nodewright_policies.held(skyhook.spec.deployment_policy);
  if (skyhook.api == &model::nodewright_api) std::swap(own, other);
  return own ? own : other;
}

Rollout* Rollouts::get(std::string_view name) {
  const auto found = find(name);
  return found == end() ? nullptr : &found->second;
}

std::vector<const Rollout*> Rollouts::in_order() const {
  std::vector<const Rollout*> ordered;
  for (const auto& [name, rollout] : *this) ordered.push_back(&rollout);
  std::ranges::stable_sort(ordered, {}, [](const Rollout* each) { return each->skyhook->spec.priority; });
  return ordered;
}

}  // namespace refit::packages
