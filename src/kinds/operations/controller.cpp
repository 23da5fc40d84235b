#include "base/text.hpp"
#include "engine/manager.hpp"
#include "kinds/operations/node_tasks.hpp"
#include "kinds/operations/operation_plan.hpp"

namespace refit::operations {
namespace {

using engine::Change;

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager), keys_(manager, *this, engine::Priority::Objects), objects_(manager.cluster) {
    watch(objects_.operations);
    watch(objects_.task_groups);
    watch(objects_.tasks);
    auto& informers = manager.informers;
    auto& cluster = manager.cluster;
    informers.watch("ConfigMap",
                    {.resource = kube::config_maps,
                     .ns = std::string(model::KubeadmConfig::home),
                     .field_selector = fmt::format("metadata.name={}", model::KubeadmConfig::config_map)},
                    cluster, cluster.kubeadm_config);
    informers.on_change(cluster.kubeadm_config, [this](const auto&) { requeue(); });
    informers.on_change(cluster.nodes, [this](const Change<model::Node>& change) {
      if (!objects_.operations.empty() && (!change.is_update() || change.after->differs_from(*change.before)))
        requeue();
    });
    informers.on_change(cluster.pods, [this](const Change<model::Pod>& change) {
      const auto& pod = change.object();  // A task may be waiting for a static pod.
      if (pod.mirror && !objects_.tasks_on(*pod.node).empty()) manager_.nodes.add(pod.node);
    });
  }

  void requeue() override {
    for (const auto* each :
         objects_.operations.oldest_first([](const Operation& one) { return !one.run.completion_time; }))
      keys_.add(each->name);
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    return std::make_unique<NodeTasks>(context, objects_);
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& name,
                                              const gate::ReconcileInput& given) override {
    const auto* operation = objects_.operations.get(name);
    if (operation == nullptr) return std::nullopt;
    auto input = given;
    if (input.write_error.empty()) input.write_error = node_write_errors(name);
    auto plan = plan_operation(input, objects_, *operation);
    if (std::ranges::any_of(
            plan.actions, [](const auto& each) { return std::holds_alternative<planner::PutObject>(each); }))
      plan.request = std::bind_front(&Controller::act_if_alive, this, model::Identity(*operation),
                                     std::exchange(plan.actions, {}));
    return plan;
  }

  [[nodiscard]] std::vector<engine::Explanation> explain(const gate::ReconcileInput& input,
                                                         const engine::Scope& scope) const override {
    std::vector<engine::Explanation> all;
    for (const auto& [name, operation] : objects_.operations) {
      if (!operation->deleting && scope.takes_object(name))
        all.push_back(operations::explain(input, objects_, *operation, scope));
    }
    return all;
  }

  [[nodiscard]] const model::Meta* find(const model::HolderId& id) const override {
    return id.kind == Operation::kind ? objects_.operations.get(id.name) : nullptr;
  }

  [[nodiscard]] bool has_given_up(const model::HolderId& id, const model::Node& /*node*/) const override {
    const auto* operation = id.kind == Operation::kind ? objects_.operations.get(id.name) : nullptr;
    return operation != nullptr && operation->deleting && !operation->run.completion_time;
  }

  // The name of one that the plugin has made, and will delete, tells nothing.
  [[nodiscard]] std::string reason_for(const model::HolderId& id, const model::Node& node) const override {
    std::vector<std::string> commands;
    for (const auto* task : objects_.tasks_on(node.name)) {
      if (!task->active() || model::value_of(task->labels, model::own::operation) != id.name) continue;
      // Arguments may be secrets.
      for (const auto& each : task->commands)
        commands.emplace_back(each.as<host::Exec>() != nullptr ? each.as<host::Exec>()->command.front()
                                                               : each.key());
    }
    return join(commands, ", ");
  }

  [[nodiscard]] bool knows_release_check(std::string_view entry) const override {
    return objects_.operations.any([&](const Operation& each) {
      return !each.deleting && std::ranges::count(each.wait_for_daemon_sets, entry) > 0;
    });
  }

 private:
  template <typename Object>
  void watch(planner::Store<Object>& store) {
    manager_.informers.watch(Object::kind, {engine::resource_of<Object>}, objects_, store);
    manager_.informers.on_change(store, [this](const Change<Object>& change) { changed(change); });
  }

  void changed(const Change<Operation>& change) {
    const auto& [before, after] = change;
    keys_.add(change.object().name);
    requeue();  // Another may have been waiting for this one.
    if (change.keeps_spec() && before->annotations == after->annotations &&
        before->deleting == after->deleting && before->run.error_reason == after->run.error_reason)
      return;
    manager_.gate.recheck_held_nodes();  // It may have named a DaemonSet for them to wait for.
    for (const auto& [name, group] : objects_.task_groups) {
      if (group->owner.name != change.object().name) continue;
      queue_nodes_of(objects_.tasks_of(group->uid).all);
      if (group->is_under_way()) queue_members_of(*group);
    }
  }

  void changed(const Change<RuntimeTaskGroup>& change) {
    const auto& [before, after] = change;
    const bool same = change.keeps_spec() && before->owner == after->owner &&
                      before->deleting == after->deleting && before->run.start_time == after->run.start_time;
    for (const auto* group : {before, after}) {
      if (group == nullptr) continue;
      keys_.add(group->owner.name);
      const auto& tasks = objects_.tasks_of(group->uid);
      if (group->is_under_way() && (!same || before->is_under_way() != after->is_under_way()))
        queue_members_of(*group);
      if (!same || before->run != after->run) queue_nodes_of(same ? tasks.active : tasks.all);
    }
  }

  void changed(const Change<RuntimeTask>& change) {
    const auto standing = [](const RuntimeTask* task) {
      return task == nullptr
                 ? std::tuple(false, false, false)
                 : std::tuple(task->active(), task->failed(), task->status.start_time.has_value());
    };
    for (const auto* task : {change.before, change.after}) {
      if (task == nullptr) continue;
      manager_.nodes.add(task->node);
      if (const auto* group = objects_.owner_of(*task)) keys_.add(group->owner.name);
      if (standing(change.before) == standing(change.after)) continue;
      // Whether a task may start depends on the others of its group.
      for (const auto& [name, other] : objects_.tasks_of(task->owner.uid).active) {
        if (!other->status.start_time) manager_.nodes.add(other->node);
      }
    }
  }

  // They come into the gate's line, or leave it.
  void queue_members_of(const RuntimeTaskGroup& group) {
    for (const auto& member : group.members) manager_.nodes.refresh(member.first);
  }

  void queue_nodes_of(const planner::ByName<const RuntimeTask*>& tasks) {
    for (const auto& [name, task] : tasks) manager_.nodes.add(task->node);
  }

  // Of the nodes on which the Operation has a task that is not over.
  [[nodiscard]] std::string node_write_errors(const std::string& operation) const {
    const auto is_its = [&](const RuntimeTask* task) {
      return task->active() && model::value_of(task->labels, model::own::operation) == operation;
    };
    std::vector<std::string> lines;
    for (const auto& [node, error] : manager_.gate.write_errors) {
      if (std::ranges::any_of(objects_.tasks_on(node), is_its))
        lines.push_back(fmt::format("node {}: {}", node, error));
    }
    return some_lines(std::move(lines));
  }

  // A deleted Operation's children can be seen to go before it is. Made again, tasks would repeat their
  // commands.
  void act_if_alive(const model::Identity& operation, const std::vector<planner::Action>& actions,
                    const engine::Done& done) {
    manager_.executor.read(engine::resource_of<Operation>, operation, [=, this](const Result<>& outcome) {
      const auto* read = objects_.operations.get(operation.name);
      const bool is_alive = outcome && read != nullptr && read->uid == operation.uid && !read->deleting;
      is_alive ? manager_.executor.perform_all(actions, done) : done(outcome);
    });
  }

  engine::Manager& manager_;
  engine::ObjectReconciler keys_;
  Objects objects_;
};

}  // namespace

engine::Kind kind() {
  return {engine::make<Controller>, {{Operation::kind, engine::resource_of<Operation>}}, {}};
}

}  // namespace refit::operations
