#include "engine/manager.hpp"
#include "kinds/triggers/node_repairs.hpp"
#include "kinds/triggers/trigger_plan.hpp"

namespace refit::triggers {
namespace {

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager), keys_(manager, *this, engine::Priority::Objects) {
    manager.informers.watch(Trigger::kind, {engine::resource_of<Trigger>}, *this, objects_);
    manager.informers.on_change(objects_, [this](const auto& change) { trigger_changed(change); });
    manager.informers.on_change(manager.cluster.nodes, [this](const auto& change) {
      if (change.is_update() && change.before->readings != change.after->readings) readings_changed(change);
    });
  }

  void start() override {
    for (const auto& item : objects_) rebuild(item.first);
  }

  void requeue() override {
    for (const auto& item : watches_) keys_.add(item.first);
  }

  void count_node(const model::Node& node, bool /*standing_changed*/) override {
    for (auto& [name, watch] : watches_)
      recount(watch, [&](Watch& each) { return each.count(node, manager_.gate.grant_on(node.name)); });
  }

  void forget_node(const std::string& node) override {
    for (auto& [name, watch] : watches_) recount(watch, [&](Watch& each) { return each.forget(node); });
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    const auto is_own = [](const model::Pod* pod) {
      return pod->probe || (pod->command && pod->command->owner_kind == Trigger::kind);
    };
    const bool has_business = !watches_.empty() || context.gate.standing().held_by(Trigger::kind) ||
                              !RepairRecord::names_in(context.pass.stored.annotations).empty() ||
                              std::ranges::any_of(context.pass.pods(), is_own);
    return has_business ? std::make_unique<NodeRepairs>(context, watches_) : nullptr;
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& name,
                                              const gate::ReconcileInput& input) override {
    const auto found = watches_.find(name);
    if (found == watches_.end()) return std::nullopt;
    auto& watch = found->second;
    auto plan = plan_trigger(input, watch);
    const auto earlier = std::exchange(watch.picked, {plan.choice.picked.begin(), plan.choice.picked.end()});
    std::vector<std::string> changed;
    std::ranges::set_symmetric_difference(earlier, watch.picked, std::back_inserter(changed));
    for (const auto& node : changed) manager_.nodes.add(node);
    return plan;
  }

  [[nodiscard]] std::vector<engine::Explanation> explain(const gate::ReconcileInput& input,
                                                         const engine::Scope& scope) const override {
    std::vector<engine::Explanation> all;
    for (const auto& [name, watch] : watches_) {
      if (scope.takes_object(name)) all.push_back(triggers::explain(input, watch, scope));
    }
    return all;
  }

  [[nodiscard]] const model::Meta* find(const model::HolderId& id) const override {
    return id.kind == Trigger::kind ? objects_.get(id.name) : nullptr;
  }

  [[nodiscard]] bool has_given_up(const model::HolderId& id, const model::Node& node) const override {
    const auto record = RepairRecord::of(node.annotations, id.name).value_or(std::nullopt);
    const auto* trigger = find(id);
    return trigger != nullptr && (trigger->deleting || (record && record->phase >= Phase::Spent));
  }

  [[nodiscard]] bool selects_by(std::string_view label) const override {
    return objects_.any([&](const Trigger& each) { return each.node_selector.uses(label); });
  }

 private:
  void trigger_changed(const engine::Change<Trigger>& change) {
    const auto& name = change.object().name;
    keys_.add(name);
    if (change.keeps_spec() && change.before->deleting == change.after->deleting &&
        change.before->has_finalizer() == change.after->has_finalizer()) {
      watches_.at(name).trigger = objects_.held(name);
      return;
    }
    rebuild(name);
  }

  void rebuild(const std::string& name) {
    watches_.erase(name);
    if (const auto trigger = objects_.held(name)) {
      auto& watch = watches_[name] = {trigger};
      const JsonView status(trigger->status);
      watch.breaker_closed = model::find_condition(status["conditions"], breaker_reason)
                                 ? manager_.clock.now()
                                 : model::time_of(status["breakerClosed"]);
      for (const auto& [node_name, node] : manager_.cluster.nodes)
        watch.count(*node, manager_.gate.grant_on(node_name));
    }
    manager_.refresh_all();
  }

  // Most are only heartbeats.
  void readings_changed(const engine::Change<model::Node>& change) {
    const auto differs = [&](const auto& item) {
      const auto& cause = item.second.trigger->condition;
      return cause && (cause->sign_on(*change.before) != cause->sign_on(*change.after) ||
                       cause->spell_on(*change.before) != cause->spell_on(*change.after));
    };
    if (std::ranges::none_of(watches_, differs)) return;
    count_node(*change.after, false);
    manager_.nodes.add(change.after->name);
  }

  void recount(Watch& watch, const std::function<bool(Watch&)>& count) {
    const auto before = watch.breaker();
    if (!count(watch)) return;
    keys_.add(watch.trigger->name);
    if (watch.breaker().empty() == before.empty()) return;
    if (!before.empty()) watch.breaker_closed = manager_.clock.now();
    for (const auto& item : watch.reports) manager_.nodes.refresh(item.first);
  }

  engine::Manager& manager_;
  engine::ObjectReconciler keys_;
  planner::Store<Trigger> objects_;
  Watches watches_;
};

}  // namespace

engine::Kind kind() {
  return {engine::make<Controller>, {{Trigger::kind, engine::resource_of<Trigger>}}, {}};
}

}  // namespace refit::triggers
