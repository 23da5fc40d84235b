#include "sim/world.hpp"

#include "base/yaml.hpp"

namespace refit::sim {
namespace {

constexpr std::string_view admin = "admin";

template <typename T, typename E>
T or_abort(std::expected<T, E> result) {
  if (!result) invariant(false, fmt::format("setting up the simulated world: {}", result.error().message));
  return std::move(*result);
}

}  // namespace

std::vector<Kind> custom_kinds() {
  const auto custom = [](const kube::Resource& resource, std::string_view name, bool has_status = true,
                         bool namespaced = false) {
    return Kind{.group = std::string(resource.group),
                .version = std::string(resource.version),
                .plural = std::string(resource.plural),
                .name = std::string(name),
                .namespaced = namespaced,
                .has_status = has_status,
                .custom = true};
  };
  return {custom(skyhooks, model::skyhook_api.kind),
          custom(deployment_policies, "DeploymentPolicy", false),
          custom(nodewrights, model::nodewright_api.kind),
          custom(nodewright_policies, "DeploymentPolicy", false),
          custom(maintenance_policies, "MaintenancePolicy"),
          custom(node_holds, "NodeHold"),
          custom(operations, "Operation"),
          custom(task_groups, "RuntimeTaskGroup"),
          custom(runtime_tasks, "RuntimeTask"),
          custom(daemon_set_rollouts, "DaemonSetRollout"),
          custom(triggers, "Trigger"),
          custom(standby_volumes, "StandbyVolume", true, true)};
}

World::World(const Timing& timing, NewPods new_pods)
    : timing_(timing),
      clock_(timing.start),
      api_(clock_),
      placement_(place_on_emptiest_node),
      kubelets_(api_, timing) {
  for (Kind& kind : custom_kinds()) api_.store().define(std::move(kind));
  const auto run = [&](auto... make) { (controllers_.push_back(make(api_, timing)), ...); };
  run(make_node_controller, make_job_controller);
  if (new_pods == NewPods::FromTemplates) {
    run(make_replica_set_controller, make_daemon_set_controller);
  } else {
    run(make_successor_controller, make_chosen_daemon_set_controller);
  }
  run(make_budget_controller, make_garbage_collector);
  controllers_.push_back(make_scheduler(api_, timing, placement_));
  observe([this](const Change& change) {
    if (!change.kind->is(kube::leases)) last_change_ = clock_.elapsed();
  });
}

Connection& World::connect(std::string client) { return connections_.emplace_back(api_, std::move(client)); }

void World::add_storage(Driver driver) {
  controllers_.push_back(make_attach_detach_controller(api_, timing_));
  controllers_.push_back(make_attacher(api_, timing_, std::move(driver)));
}

void World::apply(std::string_view yaml) {
  for (json::value& document : or_abort(parse_yaml(yaml))) apply_document(std::move(document));
}

void World::apply_document(json::value document) {
  const JsonView view(document);
  if (view["kind"].text() == "CustomResourceDefinition") {
    api_.store().define(kind_defined_by(view));
    return;
  }
  const Kind* kind = api_.store().find_kind(view["apiVersion"].text(), view["kind"].text());
  invariant(kind != nullptr, fmt::format(R"(the simulator has no kind "{}" in "{}")", view["kind"].text(),
                                         view["apiVersion"].text()));
  json::object& content = document.get_object();
  if (kind->namespaced) object_at(content, {"metadata"}).emplace("namespace", "default");

  Object stored = get(kind->resource(),
                      object_key(view["metadata"]["namespace"].text(), view["metadata"]["name"].text()));
  if (stored) {
    // Removes what the last one had and this one lacks, and sets all that this one has.
    const json::object removals = make_merge_patch(last_applied_[std::string(stored.uid())], content);
    json::value merged = stored.view().value();
    apply_merge_patch(merged, removals);
    apply_merge_patch(merged, document);
    or_abort(api_.update(*kind, std::move(merged.get_object()), Part::Main, admin));
  } else {
    stored = or_abort(api_.create(*kind, content, admin));
  }
  last_applied_[std::string(stored.uid())] = std::move(content);
}

void World::patch(const kube::Resource& resource, std::string_view key, std::string_view yaml, Part part) {
  for (const json::value& patch : or_abort(parse_yaml(yaml))) {
    or_abort(api_.patch(api_.store().kind(resource), key, patch, PatchType::Merge, part, admin));
  }
}

void World::remove(const kube::Resource& resource, std::string_view key) {
  or_abort(api_.remove(api_.store().kind(resource), key, {}, admin));
}

void World::cordon(std::string_view node) { patch(kube::nodes, node, "spec: {unschedulable: true}"); }

void World::uncordon(std::string_view node) { patch(kube::nodes, node, "spec: {unschedulable: null}"); }

Object World::get(const kube::Resource& resource, std::string_view key) const {
  return api_.store().get(resource, key);
}

std::vector<Object> World::list(const kube::Resource& resource, std::string_view ns) const {
  return api_.store().list(resource, ns);
}

std::vector<Object> World::pods_on(std::string_view node) const {
  std::vector<Object> pods;
  for (const auto& [key, pod] : api_.store().pods_on(node)) pods.push_back(pod);
  return pods;
}

void World::observe(Observer observer) {
  subscriptions_.push_back(api_.store().observe(std::move(observer)));
}

bool World::run_until(const std::function<bool()>& condition, Duration limit) {
  const Duration end = clock_.elapsed() + limit;
  while (!condition()) {
    if (!clock_.step(end)) return condition();
  }
  return true;
}

bool World::settle(Duration quiet, Duration limit) {
  const Duration end = clock_.elapsed() + limit;
  last_change_ = clock_.elapsed();
  while (clock_.step(std::min(end, last_change_ + quiet))) {
  }
  return clock_.elapsed() >= last_change_ + quiet;
}

}  // namespace refit::sim
