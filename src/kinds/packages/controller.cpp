#include "base/sets.hpp"
#include "engine/manager.hpp"
#include "kinds/packages/cordon_keys.hpp"
#include "kinds/packages/drift.hpp"
#include "kinds/packages/installed.hpp"
#include "kinds/packages/node_work.hpp"
#include "kinds/packages/rollout_plan.hpp"
#include "kinds/packages/succession.hpp"

namespace refit::packages {
namespace {

planner::Names stopped_compartments(const Batches& batches) {
  planner::Names names;
  for (const auto& [compartment, state] : batches.states)
    set_membership(names, compartment, state.should_stop);
  return names;
}

// Skyhooks and NodeWrights. The two of one name share a key.
class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager), keys_(manager, *this, engine::Priority::Objects) {
    watch(model::skyhook_api, objects_.skyhooks, objects_.skyhook_policies);
    watch(model::nodewright_api, objects_.nodewrights, objects_.nodewright_policies);
    manager.informers.on_change(cluster_.config_maps,
                                [this](const auto& change) { config_map_changed(change); });
    manager.informers.on_change(cluster_.nodes, [this](const auto& change) {
      if (change.is_update()) node_changed(*change.before, *change.after);
    });
  }

  void start() override {
    for (const auto* store : {&objects_.skyhooks, &objects_.nodewrights}) {
      for (const auto& item : *store) rebuild(item.first);
    }
  }

  // The oldest first, as it has first call on the gate.
  void requeue() override {
    std::vector<const Rollout*> all;
    for (const auto& [name, rollout] : rollouts_) {
      if (!rollout.is_idle && !keys_.contains(name)) all.push_back(&rollout);
    }
    std::ranges::sort(
        all, {}, [](const Rollout* each) { return std::tie(each->skyhook->created, each->skyhook->name); });
    for (const auto* rollout : all) keys_.add(rollout->skyhook->name);
  }

  void count_node(const model::Node& node, bool standing_changed) override {
    if (!standing_changed) return;
    resting_.wake_all(node.name);
    sort_into_compartments(node);
  }

  void weigh_node(const std::string& node, const gate::Burden& burden) override {
    for (auto& [name, rollout] : rollouts_) rollout.reports.weigh(node, burden);
  }

  void forget_node(const std::string& node) override {
    resting_.wake_all(node);
    for (auto& [name, rollout] : rollouts_) {
      rollout.is_idle = false;
      if (rollout.remove(cluster_, node)) refresh_all();
    }
  }

  void conclude() override {
    for (auto& [name, rollout] : rollouts_) {
      if (rollout.all_have_reported() && rollout.conclude()) refresh_all();
    }
  }

  [[nodiscard]] std::optional<model::Node> migrate(const model::Node& node) const override {
    return with_state_moved(rollouts_, node);
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    return std::make_unique<NodeSkyhooks>(context, rollouts_, resting_);
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& name,
                                              const gate::ReconcileInput& input) override {
    auto* rollout = rollouts_.get(name);
    if (rollout == nullptr) {  // A superseded Skyhook must lose its finalizer though its successor has gone.
      warned_of_.erase(name);
      engine::ObjectPlan plan{.actions = plan_succession(cluster_, objects_, name, input.now)};
      return plan.actions.empty() ? std::nullopt : std::optional(std::move(plan));
    }
    if (rollout->may_have_successor)
      return engine::ObjectPlan{
          .request = std::bind_front(&Controller::seek_successor, this, model::Identity(*rollout->skyhook))};
    if (!rollout->all_have_reported()) return engine::ObjectPlan{};  // The missing report queues it again.
    auto plan = plan_rollout(input, rollouts_, *rollout);
    const auto& members = rollout->skyhook->status.batches.members;
    rollout->widest_batch = std::max(rollout->widest_batch, std::ssize(members));
    // Its clean-up, and its succession by a NodeWright, follow objects that queue only through the nodes.
    rollout->is_idle = members.empty() && rollout->reports.lanes().empty() && !rollout->skyhook->deleting &&
                       !(objects_.skyhooks.contains(name) && objects_.nodewrights.contains(name));
    warn_of_refusals(*rollout->skyhook, plan.choice);
    if (plan.status) rollout->picking = plan.choice.picked;
    plan.after_status = std::bind_front(&Controller::settle_picks, this, name, rollout->reports.on_offer());
    // Each member's every step queues all rollouts, and a pass walks the members. A rest that grows with
    // their number keeps the cost of that from growing with its square.
    plan.rest = Duration(load() / 3);
    return plan;
  }

  [[nodiscard]] std::vector<engine::Explanation> explain(const gate::ReconcileInput& input,
                                                         const engine::Scope& scope) const override {
    std::vector<engine::Explanation> all;
    for (const auto* rollout : rollouts_.in_order()) {
      if (scope.takes_object(rollout->skyhook->name))
        all.push_back(packages::explain(input, rollouts_, *rollout, scope));
    }
    return all;
  }

  void describe(const model::Node& node, engine::NodeDetails& details) const override {
    describe_drift(rollouts_, node, details);
  }

  [[nodiscard]] const model::Meta* find(const model::HolderId& id) const override {
    return model::api_of_kind(id.kind) != nullptr ? objects_.live(id.name).get() : nullptr;
  }

  [[nodiscard]] std::vector<model::HolderId> at_work_on(const model::Node& node) const override {
    return packages::at_work_on(rollouts_, node);
  }

  bool add_versions(const model::Node& node, const model::HolderId* only,
                    StringMap& versions) const override {
    return add_package_versions(rollouts_, node, only, versions);
  }

  void add_metrics(model::Metrics& metrics) const override {
    std::ranges::move(gauges(rollouts_, cluster_.settings), std::back_inserter(metrics.gauges));
  }

  [[nodiscard]] std::int64_t load() const override {
    std::int64_t members = 0;
    for (const auto& item : rollouts_) members += std::ssize(item.second.skyhook->status.batches.members);
    return members;
  }

  [[nodiscard]] bool selects_by(std::string_view label) const override {
    const auto uses = [&](const model::Selector& selector) { return selector.uses(label); };
    const auto by_compartment = [&](const DeploymentPolicy& each) {
      return std::ranges::any_of(each.compartments, uses, &Compartment::selector);
    };
    return any_skyhook([&](const Skyhook& each) { return uses(each.spec.node_selector); }) ||
           objects_.skyhook_policies.any(by_compartment) || objects_.nodewright_policies.any(by_compartment);
  }

  void adopt_holds(const model::Node& node, Instant now, std::optional<model::Hold>& hold) const override {
    packages::adopt_holds(objects_, node, now, hold);
  }

  [[nodiscard]] bool knows_release_check(std::string_view entry) const override {
    return any_skyhook([&](const Skyhook& each) {
      return !each.deleting && !each.superseded() &&
             std::ranges::count(each.awaited_daemon_sets(), entry) > 0;
    });
  }

 private:
  template <typename Test>
  [[nodiscard]] bool any_skyhook(Test test) const {
    return objects_.skyhooks.any(test) || objects_.nodewrights.any(test);
  }

  void watch(const model::Api& api, planner::Store<Skyhook>& skyhooks,
             planner::Store<DeploymentPolicy>& policies) {
    auto& informers = manager_.informers;
    informers.watch(api.kind, {objects_of(api)}, objects_, skyhooks);
    informers.on_change(skyhooks, [this](const auto& change) { skyhook_changed(change.object().name); });
    informers.watch("DeploymentPolicy", {policies_of(api)}, objects_, policies);
    informers.on_change(policies, [this](const auto& change) {
      if (!change.keeps_spec()) policy_changed(change.object().name);
    });
  }

  void node_changed(const model::Node& before, const model::Node& after) {
    bool may_move = false;
    each_difference(before.labels, after.labels, [&](std::string_view label, const std::string*) {
      may_move = may_move || selects_by(label);
    });
    if (may_move) sort_into_compartments(after);
    resting_.node_changed(rollouts_, before, after);
  }

  void sort_into_compartments(const model::Node& node) {
    const auto& standing = manager_.gate.ledger.standing(node.name);
    for (auto& [name, rollout] : rollouts_) {
      const auto selected = rollout.compartments.selected();
      if (rollout.update(cluster_, node, standing)) refresh_all();
      if (rollout.compartments.selected() == selected) continue;
      rollout.is_idle = false;
      manager_.nodes.refresh(node.name);
      manager_.gate.counts_changed();
    }
  }

  void refresh_all() {
    for (auto& [name, rollout] : rollouts_) rollout.is_idle = false;
    manager_.refresh_all();
  }

  void rebuild(const std::string& name) {
    rollouts_.erase(name);
    if (const auto live = object_to_roll_out(objects_, name)) {
      auto& rollout =
          rollouts_.try_emplace(name, cluster_, manager_.gate.ledger, live, objects_.policy_of(*live))
              .first->second;
      rollout.may_have_successor = live->deleting && live->api == &model::skyhook_api;
    }
    keys_.add(name);
    refresh_all();
  }

  void skyhook_changed(const std::string& name) {
    const auto outline = [](const Skyhook& each) {
      return std::make_tuple(std::cref(each.uid), each.generation, std::cref(each.annotations), each.deleting,
                             each.has_finalizer(), std::cref(each.problem));
    };
    auto* rollout = rollouts_.get(name);
    const auto live = object_to_roll_out(objects_, name);
    if (rollout == nullptr || !live || outline(*rollout->skyhook) != outline(*live)) return rebuild(name);

    const auto was = std::exchange(rollout->skyhook, live);
    keys_.add(name);
    const auto& [old, next] = std::tie(was->status.batches, live->status.batches);
    const auto plan_again = [&](const std::string& node) {
      resting_.wake(node, *rollout);
      manager_.nodes.add(node);
    };
    for (const auto& [node, pick] : next.members) {
      const auto had = old.members.find(node);
      if (had == old.members.end() || had->second.time != pick.time) plan_again(node);
    }
    for (const auto& member : old.members) {
      const auto* report = rollout->reports.report(member.first);
      if (!next.members.contains(member.first) && (report == nullptr || !report->done()))
        plan_again(member.first);
    }
    if (stopped_compartments(old) != stopped_compartments(next)) refresh_all();
  }

  void policy_changed(const std::string& policy) {
    std::vector<std::string> users;
    for (const auto& [name, rollout] : rollouts_) {
      if (rollout.skyhook->spec.deployment_policy == policy) users.push_back(name);
    }
    for (const auto& name : users) rebuild(name);
  }

  void config_map_changed(const engine::Change<model::ConfigMap>& change) {
    for (const auto* map : {change.before, change.after}) {
      auto* rollout = map == nullptr ? nullptr : rollouts_.get(map->skyhook);
      if (rollout == nullptr) continue;
      if (rollout->note_config_map(cluster_, map->name)) refresh_all();
      if (map->node.empty() || !rollout->unwanted_config_maps.empty()) keys_.add(map->skyhook);
      if (change.after == nullptr && !map->node.empty()) manager_.nodes.add(map->node);
    }
  }

  // One watch can overtake another, and an uninstall cannot be taken back. A NodeWright that is found enters
  // the cache, and so takes the rollout over.
  void seek_successor(const model::Identity& skyhook, const engine::Done& done) {
    manager_.executor.read(objects_of(model::nodewright_api), {skyhook.name},
                           [=, this](const Result<>& outcome) {
                             if (!outcome && outcome.error().kind != ErrorKind::NotFound)
                               return done(outcome);  // Else there is no such kind.
                             if (auto* rollout = rollouts_.get(skyhook.name);
                                 rollout != nullptr && rollout->skyhook->uid == skyhook.uid) {
                               rollout->may_have_successor = false;
                               refresh_all();
                             }
                             done({});
                           });
  }

  void warn_of_refusals(const Skyhook& skyhook, const gate::Choice& choice) {
    auto& warned = warned_of_[skyhook.name];
    for (const auto& node : choice.picked) warned.erase(node);
    for (const auto& [wait, standing, nodes, count] : choice.queues) {
      if (!model::is_undrainable(wait.reason) || !warned.insert(nodes.front()).second) continue;
      manager_.executor.announce({skyhook.holder_id(), true, std::string(name_of(wait.reason)),
                                  fmt::format("Node {}: {}", nodes.front(), wait.cause)});
    }
  }

  // Lets the nodes that were on offer, and have not been picked, be released.
  void settle_picks(const std::string& name, const planner::Names& offers, bool failed) {
    auto* rollout = rollouts_.get(name);
    if (rollout == nullptr) return;
    rollout->picking.clear();
    for (const auto& node : offers) {
      if (!failed && rollout->reports.on_offer().contains(node) && rollout->declined.insert(node).second)
        manager_.nodes.add(node);
    }
  }

  engine::Manager& manager_;
  const planner::Cluster& cluster_ = manager_.cluster;
  engine::ObjectReconciler keys_;
  Rollouts rollouts_;
  Resting resting_;
  Objects& objects_ = rollouts_.objects;
  planner::ByName<planner::Names> warned_of_;  // By rollout: the nodes whose pods keep them in service.
};

engine::ObjectKind object_kind(const model::Api& api) { return {api.kind, objects_of(api)}; }

}  // namespace

engine::Kind kind() {
  return {engine::make<Controller>,
          {object_kind(model::skyhook_api), object_kind(model::nodewright_api)},
          {policies_of(model::skyhook_api), policies_of(model::nodewright_api)}};
}

}  // namespace refit::packages
