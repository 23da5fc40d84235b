#pragma once

#include "planner/core/daemon_pods.hpp"
#include "planner/packages/cordon_keys.hpp"
#include "planner/standbys/node_part.hpp"

namespace refit::engine {

// What the gate asks of the kinds of work.
struct Hooks : planner::WorkKind {
  Hooks(const planner::Cluster& its_cluster, const gate::Ledger& its_ledger)
      : cluster(its_cluster), ledger(its_ledger) {}
  const planner::Cluster& cluster;
  const gate::Ledger& ledger;
  static bool any_in(const auto& store, const auto& test) {
    return std::ranges::any_of(store, [&](const auto& item) { return test(*item.second); });
  }
  bool selects_by(std::string_view key) const override {
    const auto uses = [&](const model::Selector& selector) { return selector.uses(key); };
    const auto by_skyhook = [&](const model::Skyhook& each) { return uses(each.spec.node_selector); };
    const auto by_compartment = [&](const model::DeploymentPolicy& each) {
      return std::ranges::any_of(each.compartments, uses, &model::Compartment::selector);
    };
    return any_in(cluster.skyhooks, by_skyhook) || any_in(cluster.nodewrights, by_skyhook) ||
           any_in(cluster.skyhook_policies, by_compartment) ||
           any_in(cluster.nodewright_policies, by_compartment) ||
           any_in(cluster.daemon_set_rollouts, [&](const auto& each) { return uses(each.node_selector); });
  }
  void adopt_holds(const model::Node& node, Instant now, std::optional<model::Hold>& hold) const override {
    packages::adopt_holds(cluster, node, now, hold);
  }
  bool works_by_hand(const model::HolderId& id) const override { return id.kind == model::NodeHold::kind; }
  std::optional<model::HolderId> lender(std::string_view author, std::string_view node) const override {
    for (const auto& [name, hold] : cluster.node_holds) {
      if (hold->node == node && model::value_of(hold->annotations, model::own::requested_by) == author)
        return hold->holder_id();
    }
    return {};
  }
  std::optional<model::Wait> prepare_moves(planner::NodePass& pass, const planner::Pods& leaving,
                                           model::Hold& hold, Instant since, Instant latest) const override {
    return standbys::await_standbys(pass, ledger.held(), leaving, hold, since, latest);
  }
  bool knows_release_check(std::string_view entry) const override {
    const auto by_skyhook = [&](const model::Skyhook& each) {
      return !each.deleting && !each.superseded() &&
             std::ranges::count(each.awaited_daemon_sets(), entry) > 0;
    };
    return cluster.daemon_set_rollouts.get(entry) != nullptr || any_in(cluster.skyhooks, by_skyhook) ||
           any_in(cluster.nodewrights, by_skyhook) || any_in(cluster.operations, [&](const auto& each) {
             return !each.deleting && std::ranges::count(each.wait_for_daemon_sets, entry) > 0;
           });
  }
  std::string release_fault(planner::NodePass& pass, const model::Hold& hold,
                            const std::string& entry) const override {
    const auto* rollout = cluster.daemon_set_rollouts.get(entry);
    if (rollout == nullptr) return fmt::format("DaemonSetRollout {} does not exist", entry);
    if (!rollout->problem.empty()) return fmt::format("DaemonSetRollout {} is invalid", entry);
    for (const auto& component : rollout->components) {
      const auto sets = planner::daemon_sets_of(cluster, component);
      if (sets.empty() && !component.optional)
        return fmt::format("component {} of DaemonSetRollout {} has no DaemonSet", component.name, entry);
      for (const auto* set : sets) {
        if (const auto fault = planner::daemon_set_fault(pass, *set, &hold); !fault.empty())
          return fmt::format("DaemonSet {} {}", set->key(), fault);
      }
    }
    return {};
  }
  std::vector<const model::DaemonSet*> daemon_sets() const override {
    std::vector<const model::DaemonSet*> all;
    for (const auto& [name, rollout] : cluster.daemon_set_rollouts) {
      for (const auto& component : rollout->components)
        std::ranges::copy(planner::daemon_sets_of(cluster, component), std::back_inserter(all));
    }
    return all;
  }
};

}  // namespace refit::engine
