#include "engine/manager.hpp"
#include "kinds/daemonsets/node_upgrades.hpp"
#include "kinds/daemonsets/rollout_plan.hpp"
#include "planner/core/daemon_pods.hpp"

namespace refit::daemonsets {
namespace {

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager), keys_(manager, *this, engine::Priority::Objects) {
    auto& informers = manager.informers;
    // The revisions of StatefulSets lack the label.
    informers.watch("ControllerRevision", {kube::revisions, "", std::string(model::revision_hash_label)},
                    cluster_, cluster_.revisions);
    informers.watch("ResourceClaim", {kube::device_claims}, cluster_, cluster_.device_claims);
    informers.watch(DaemonSetRollout::kind, {engine::resource_of<DaemonSetRollout>}, *this, objects_);
    informers.on_change(cluster_.daemon_sets, [this](const auto&) { resolve(); });
    informers.on_change(cluster_.revisions, [this](const auto&) { resolve(); });
    informers.on_change(cluster_.device_claims, [this](const auto&) { queue_busy_nodes(); });
    informers.on_change(cluster_.pods, [this](const auto& change) {
      for (const auto* pod : {change.before, change.after}) {
        if (pod != nullptr && has_pod(*pod)) manager_.nodes.add(pod->node);
      }
    });
    informers.on_change(objects_, [this](const auto& change) {
      if (change.before != nullptr && !change.is_update()) {
        rollouts_.erase(change.before->name);
        keys_.add(change.before->name);
        manager_.refresh_all();
      }
      resolve();
    });
  }

  void start() override { resolve(); }

  void requeue() override {
    for (const auto& item : rollouts_) keys_.add(item.first);
  }

  void count_node(const model::Node& node, bool /*standing_changed*/) override {
    for (auto& [name, rollout] : rollouts_) {
      if (rollout.update(node, manager_.gate.grant_on(node.name))) keys_.add(name);
    }
  }

  void forget_node(const std::string& node) override {
    for (auto& item : rollouts_) item.second.remove(node);
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    return std::make_unique<NodeUpgrades>(context, rollouts_);
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& name,
                                              const gate::ReconcileInput& input) override {
    if (!rollouts_.contains(name)) return std::nullopt;
    auto& rollout = rollouts_.at(name);
    auto plan = plan_rollout(input, rollout);
    const auto& picked = plan.choice.picked;
    const auto earlier = std::exchange(rollout.picked, {picked.begin(), picked.end()});
    for (const auto& node : picked) {
      if (!earlier.contains(node)) manager_.nodes.add(node);
    }
    for (const auto& node : earlier) {
      // Its claim says that it is next. One whose grant is yet to be stored is no candidate, and stays so.
      const auto report = rollout.reports.find(node);
      if (!rollout.picked.contains(node) && report != rollout.reports.end() && report->second.is_candidate())
        manager_.nodes.add(node);
    }
    return plan;
  }

  [[nodiscard]] std::vector<engine::Explanation> explain(const gate::ReconcileInput& input,
                                                         const engine::Scope& scope) const override {
    std::vector<engine::Explanation> all;
    for (const auto& [name, rollout] : rollouts_) {
      if (scope.takes_object(name)) all.push_back(daemonsets::explain(input, rollout, scope));
    }
    return all;
  }

  [[nodiscard]] const model::Meta* find(const model::HolderId& id) const override {
    return id.kind == DaemonSetRollout::kind ? objects_.get(id.name) : nullptr;
  }

  bool add_versions(const model::Node& node, const model::HolderId* only,
                    StringMap& versions) const override {
    for (const auto& [name, rollout] : rollouts_) {
      if (only != nullptr && *only != rollout.object->holder_id()) continue;
      for (const auto* pod : cluster_.pods_on(node.name)) {
        if (!rollout.has_daemon_set(pod->controller->uid) || pod->finished()) continue;
        versions[fmt::format("{}/{}", name, pod->controller->name)] =
            fmt::format("{}@{}", *pod->image_tag, model::value_of(pod->labels, model::revision_hash_label));
      }
    }
    return true;
  }

  [[nodiscard]] bool selects_by(std::string_view label) const override {
    return objects_.any([&](const DaemonSetRollout& each) { return each.node_selector.uses(label); });
  }

  [[nodiscard]] bool knows_release_check(std::string_view entry) const override {
    return objects_.contains(entry);
  }

  [[nodiscard]] std::string release_fault(planner::NodePass& pass, const model::Hold& hold,
                                          const std::string& entry) const override {
    const auto found = rollouts_.find(entry);
    if (found == rollouts_.end()) return fmt::format("DaemonSetRollout {} does not exist", entry);
    if (!found->second.object->problem.empty()) return fmt::format("DaemonSetRollout {} is invalid", entry);
    for (const auto& [spec, members] : found->second.components) {
      if (members.empty() && !spec->optional)
        return fmt::format("component {} of DaemonSetRollout {} has no DaemonSet", spec->name, entry);
      for (const auto& member : members) {
        if (const auto fault = planner::daemon_set_fault(pass, *member.set, &hold); !fault.empty())
          return fmt::format("DaemonSet {} {}", member.set->key(), fault);
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<const model::DaemonSet*> daemon_sets() const override {
    std::vector<const model::DaemonSet*> all;
    for (const auto& [name, rollout] : rollouts_) {
      for (const auto& component : rollout.components) {
        for (const auto& member : component.members) all.push_back(member.set.get());
      }
    }
    return all;
  }

 private:
  [[nodiscard]] bool has_pod(const model::Pod& pod) const {
    return std::ranges::any_of(
               rollouts_,
               [&](const auto& item) { return item.second.has_daemon_set(pod.controller->uid); }) &&
           cluster_.nodes.contains(*pod.node);
  }

  void resolve() {
    bool changed = false;
    for (const auto& [name, object] : objects_) {
      const auto [entry, is_new] = rollouts_.try_emplace(name);
      changed = entry->second.resolve(cluster_, objects_, name) || changed;
      if (!is_new) continue;
      for (const auto& [node_name, node] : cluster_.nodes)
        entry->second.update(*node, manager_.gate.grant_on(node_name));
    }
    if (changed) manager_.refresh_all();
    requeue();
    manager_.gate.recheck_held_nodes();  // Release checks name rollouts too.
  }

  void queue_busy_nodes() {
    for (const auto& [name, rollout] : rollouts_) {
      for (const auto* nodes : {&rollout.under_way(), &rollout.failed()}) {
        for (const auto& node : *nodes) manager_.nodes.add(node);
      }
    }
  }

  engine::Manager& manager_;
  planner::Cluster& cluster_ = manager_.cluster;
  engine::ObjectReconciler keys_;
  planner::Store<DaemonSetRollout> objects_;
  Rollouts rollouts_;
};

}  // namespace

engine::Kind kind() {
  return {engine::make<Controller>, {{DaemonSetRollout::kind, engine::resource_of<DaemonSetRollout>}}, {}};
}

}  // namespace refit::daemonsets
