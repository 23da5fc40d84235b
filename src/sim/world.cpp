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

// Without schemas, until their definitions are applied.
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
          custom(standby_volumes, "StandbyVolume", true, true)};
}

json::object workload_object(const Workload& workload) {
  StringMap labels = workload.labels;
  labels.emplace("app", workload.name);
  json::value pod_spec = json::object();
  array_at(pod_spec.get_object(), "containers")
      .push_back(json::object{{"name", "app"}, {"image", "example.com/app"}});
  apply_merge_patch(pod_spec, workload.pod_spec);

  json::object object;
  object["metadata"] = json::object{{"name", workload.name}, {"namespace", workload.ns}};
  object_at(object, {"spec", "selector", "matchLabels"})["app"] = labels["app"];
  object_at(object, {"spec", "template", "metadata"})["labels"] = to_json(labels);
  object_at(object, {"spec", "template"})["spec"] = std::move(pod_spec);
  return object;
}

}  // namespace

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

void World::add_node(std::string_view name, const NodeOptions& options) {
  StringMap labels = options.labels;
  if (name.size() <= 63) labels.emplace("kubernetes.io/hostname", name);
  json::object node;
  node["metadata"] = json::object{
      {"name", name}, {"labels", to_json(labels)}, {"annotations", to_json(options.annotations)}};
  node["spec"] = json::object{{"taints", options.taints}, {"unschedulable", options.unschedulable}};
  set_condition(node, "Ready", "True", format_time(now()), "KubeletReady");
  object_at(node, {"status", "nodeInfo"})["bootID"] = fmt::format("boot-0-{}", api_.store().version());
  or_abort(api_.create(api_.store().kind(kube::nodes), std::move(node), admin));
}

void World::add_workload(const Workload& workload) {
  json::object set = workload_object(workload);
  object_at(set, {"spec"})["replicas"] = workload.replicas;
  const Object created = or_abort(api_.create(api_.store().kind(kube::replica_sets), std::move(set), admin));
  if (!workload.min_available) return;

  json::object budget;
  budget["metadata"] = json::object{{"name", workload.name}, {"namespace", workload.ns}};
  object_at(budget, {"spec"})["selector"] = created["spec"]["selector"].value();
  object_at(budget, {"spec"})["minAvailable"] = *workload.min_available;
  or_abort(api_.create(api_.store().kind(kube::disruption_budgets), std::move(budget), admin));
}

void World::add_daemon_set(const Workload& workload) {
  json::object set = workload_object(workload);
  if (workload.on_delete) object_at(set, {"spec", "updateStrategy"})["type"] = "OnDelete";
  or_abort(api_.create(api_.store().kind(kube::daemon_sets), std::move(set), admin));
}

void World::add_storage(Driver driver) {
  controllers_.push_back(make_attach_detach_controller(api_, timing_));
  controllers_.push_back(make_attacher(api_, timing_, std::move(driver)));
}

void World::add_disk_driver(std::string_view node, int slots) {
  patch(kube::nodes, node,
        "metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: 'true'}}");
  apply(fmt::format(R"({{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {{name: {}}},
      spec: {{drivers: [{{name: disks, allocatable: {{count: {}}}}}]}}}})",
                    node, slots));
}

void World::add_disk(std::string_view name, const StringMap& annotations) {
  apply(fmt::format(
      R"({{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {0}, annotations: {1}}}, spec: {{
      accessModes: [ReadWriteOnce], csi: {{driver: disks, volumeHandle: {0}}}, claimRef: {{namespace: default, name: {0}}}}}}}
---
{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {0}, labels: {{app: {0}}}}},
      spec: {{volumeName: {0}, resources: {{requests: {{storage: 1Gi}}}}}}}})",
      name, to_text(to_json(annotations))));
  patch(kube::claims, object_key("default", name), "status: {phase: Bound, capacity: {storage: 1Gi}}",
        Part::Status);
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
