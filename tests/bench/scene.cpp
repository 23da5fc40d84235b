#include "scene.hpp"

#include "base/file.hpp"
#include "engine/engine.hpp"
#include "kinds/all/kinds.hpp"
#include "kinds/packages/manifests.hpp"

namespace refit::bench {
namespace {

constexpr int skyhook_count = 5;
constexpr int daemon_sets = 3;
constexpr int evicted_pods_a_node = 27;
constexpr int replicas = 50;
constexpr int workloads_a_namespace = 27;
// At 5,000 nodes that is 20 pods a second, as in Kubernetes' own scalability tests.
constexpr int seconds_between_deletions_on_a_node = 250;
constexpr int seconds_between_heartbeats = 300;

std::string node_name(int number) {
  return fmt::format("ip-10-0-{}-{}.eu-west-1.compute.internal", number / 250, number % 250);
}

std::string zone_of(int node) { return fmt::format("eu-west-1{:c}", 'a' + node % 3); }
std::string skyhook_name(int number) { return fmt::format("layer-{}", number); }
std::string owner_uid(int number) { return fmt::format("5f0c1d2e-7a41-4c3b-9d10-{:012}", number); }

json::object node_json(int number) {
  StringMap labels{{"kubernetes.io/hostname", node_name(number)},
                   {"kubernetes.io/os", "linux"},
                   {"topology.kubernetes.io/zone", zone_of(number)}};
  for (int i = 0; i < 15; ++i) labels[fmt::format("node.example.com/label-{}", i)] = "some-value";
  const StringMap annotations{
      {"csi.volume.kubernetes.io/nodeid", fmt::format(R"({{"disk.example.com":"i-{:017}"}})", number)},
      {"node.alpha.kubernetes.io/ttl", "300"},
      {"volumes.kubernetes.io/controller-managed-attach-detach", "true"}};
  const StringMap capacity{
      {"cpu", "16"}, {"memory", "64Gi"}, {"pods", "110"}, {"ephemeral-storage", "500Gi"}};
  return {{"apiVersion", "v1"},
          {"kind", "Node"},
          {"metadata", json::object{{"name", node_name(number)},
                                    {"labels", to_json(labels)},
                                    {"annotations", to_json(annotations)}}},
          {"status", json::object{{"capacity", to_json(capacity)},
                                  {"allocatable", to_json(capacity)},
                                  {"nodeInfo", json::object{{"bootID", owner_uid(number)}}}}}};
}

std::string skyhook_yaml(int number, std::string_view last_version) {
  return fmt::format(R"(
apiVersion: skyhook.nvidia.com/v1alpha1
kind: Skyhook
metadata: {{name: {0}}}
spec:
  priority: {1}
  interruptionBudget: {{percent: 2}}
  packages:
    base: {{image: example.test/base, version: 1.0.0}}
    drivers: {{image: example.test/drivers, version: 1.0.0, dependsOn: {{base: 1.0.0}}}}
    security: {{image: example.test/security, version: 1.0.0, dependsOn: {{base: 1.0.0}}}}
    tuning: {{image: example.test/tuning, version: 1.0.0, configMap: {{sysctl.conf: vm.swappiness=1}}}}
    latest: {{image: example.test/latest, version: {2}{3}}})",
                     skyhook_name(number), number + 1, last_version,
                     number == 0 ? ", interrupt: {type: reboot}" : "");
}

// A fifth of the workloads have anti-affinity, a fifth a spread constraint, and a fifth a node selector.
std::string rules_of(int workload) {
  const auto peers = fmt::format(R"("labelSelector": {{"matchLabels": {{"app": "workload-{}"}}}})", workload);
  switch (workload % 5) {
    case 0:
      return R"("affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{)" +
             peers + R"(, "topologyKey": "kubernetes.io/hostname"}]}},)";
    case 1:
      return R"("topologySpreadConstraints": [{"maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", )" +
             peers + R"(, "topologyKey": "topology.kubernetes.io/zone"}],)";
    case 2: return R"("nodeSelector": {"kubernetes.io/os": "linux"},)";
    default: return "";
  }
}

struct PodSketch {
  std::string_view kind;
  int workload = 0;
  std::string name;
  int node = 0;
  std::string more_spec;
};

std::string namespace_of(int workload) { return fmt::format("team-{}", workload / workloads_a_namespace); }

std::string pod_text(const PodSketch& pod) {
  // Each pod of a StatefulSet has labels of its own.
  const auto revision = pod.kind == "StatefulSet" ? pod.name : "7d4b9c6f58";
  return fmt::format(
      R"({{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "{0}", "namespace": "{1}",
        "creationTimestamp": "2025-12-01T00:00:00Z",
        "labels": {{"app": "workload-{2}", "app.kubernetes.io/managed-by": "Helm", "revision": "{3}"}},
        "ownerReferences": [{{"apiVersion": "apps/v1", "kind": "{4}", "controller": true,
                              "name": "workload-{2}-7d4b9c6f58", "uid": "{5}"}}]}},
      "spec": {{{6} "nodeName": "{7}", "schedulerName": "default-scheduler", "restartPolicy": "Always",
        "containers": [{{"name": "app", "image": "example.test/app:1",
                         "resources": {{"requests": {{"cpu": "{8}m", "memory": "512Mi"}}}}}}],
        "tolerations": [{{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}},
          {{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}}]}},
      "status": {{"phase": "Running",
        "conditions": [{{"type": "Ready", "status": "True", "lastTransitionTime": "2025-12-01T00:00:00Z"}}],
        "containerStatuses": [{{"name": "app", "image": "example.test/app:1", "ready": true,
          "restartCount": 0, "state": {{"running": {{"startedAt": "2025-12-01T00:00:00Z"}}}}}}]}}}})",
      pod.name, namespace_of(pod.workload), pod.workload, revision, pod.kind, owner_uid(pod.workload),
      pod.more_spec, node_name(pod.node), 100 + pod.workload % 7 * 50);
}

std::string owner_text(std::string_view kind, int workload) {
  return fmt::format(R"({{"apiVersion": "apps/v1", "kind": "{}", "spec": {{"replicas": {}}}, "metadata":
                         {{"name": "workload-{}-7d4b9c6f58", "namespace": "{}", "uid": "{}"}}}})",
                     kind, replicas, workload, namespace_of(workload), owner_uid(workload));
}

}  // namespace

Scene::Scene(int node_count) : node_count_(node_count) {
  world_.api().stop_logging();
  for (const auto* file : {"skyhooks", "deploymentpolicies", "maintenancepolicies", "nodeholds", "operations",
                           "runtimetaskgroups", "runtimetasks", "daemonsetrollouts", "triggers"}) {
    world_.apply(read_file(fmt::format("{}/deploy/crds/{}.yaml", REFIT_SOURCE_DIR, file), 1U << 20U).value());
  }
  world_.place_pods([this](const sim::Store&, const sim::Object&) { return next_open_node(); });
  world_.api().store().limit_history(node_count);
  set_up_first_node();
  for (int node = 1; node < node_count; ++node) add_node_like_first(node);
  const int workloads = node_count * evicted_pods_a_node / replicas;
  for (int workload = 0; workload < workloads; ++workload) add_workload(workload);
  for (int i = 0; i < daemon_sets; ++i) add_daemon_set(workloads + i);
  world_.apply(R"({apiVersion: refit.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: fleet},
                   spec: {maxUnavailable: 2%, drain: {fitCheck: Require}}})");
  world_.run_for(1min);
}

void Scene::import(std::string_view text) {
  invariant(world_.api().import(parse_json(text).value().as_object()).has_value(), text);
}

// By a real rollout, so that the other nodes can copy records that are right.
void Scene::set_up_first_node() {
  import(to_text(node_json(0)));
  for (int i = 0; i < skyhook_count; ++i) world_.apply(skyhook_yaml(i, "1.0.0"));
  const engine::Engine engine(world_.connect("set-up"), world_.clock(), {}, kinds::all());
  invariant(world_.settle(), "the first node's rollout ends");
}

void Scene::add_node_like_first(int number) {
  const auto first = world_.node(node_name(0));
  auto node = node_json(number);
  for (const auto* map : {"labels", "annotations"}) {
    for (const auto& [key, value] : first.metadata()[map].object()) {
      object_at(node, {"metadata", map}).emplace(key, value);
    }
  }
  object_at(node, {"status"})["conditions"] = first["status"]["conditions"].value();
  import(to_text(node));
  import(fmt::format(R"({{"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {{"name": "{}"}},
                         "spec": {{"drivers": [{{"name": "disk.example.com", "allocatable": {{"count": 25}}}}]}}}})",
                     node_name(number)));

  static const planner::Cluster empty;
  const auto decoded = model::Node::from_json(json::value(node));
  for (const auto& stored : world_.list(sim::skyhooks)) {
    const auto skyhook = packages::Skyhook::from_json(stored.view());
    const auto packages = packages::render_packages_json(empty.settings, skyhook.spec);
    import(to_text(packages::render_node_config_map(empty, skyhook, decoded, packages)->manifest));
  }
}

// A tenth are StatefulSets with volumes, and a tenth have a PodDisruptionBudget.
void Scene::add_workload(int number) {
  const bool stateful = number % 10 == 3;
  const std::string_view kind = stateful ? "StatefulSet" : "ReplicaSet";
  import(owner_text(kind, number));
  for (int replica = 0; replica < replicas; ++replica) {
    const int serial = number * replicas + replica;
    PodSketch pod{
        kind, number, fmt::format("workload-{}-7d4b9c6f58-{:05}", number, replica),
        static_cast<int>(std::int64_t{serial} * 7919 % node_count_ + serial / node_count_ * 53) % node_count_,
        rules_of(number)};
    if (stateful) {
      add_volume("data-" + pod.name, namespace_of(number), pod.node);
      pod.more_spec += fmt::format(
          R"("volumes": [{{"name": "data", "persistentVolumeClaim": {{"claimName": "data-{}"}}}}],)",
          pod.name);
    }
    import(pod_text(pod));
  }
  if (number % 10 != 4) return;
  import(fmt::format(R"({{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
                         "metadata": {{"name": "workload-{0}", "namespace": "{1}"}},
                         "spec": {{"minAvailable": 45, "selector": {{"matchLabels": {{"app": "workload-{0}"}}}}}}}})",
                     number, namespace_of(number)));
}

void Scene::add_volume(const std::string& claim, const std::string& ns, int node) {
  import(fmt::format(R"({{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {{"phase": "Bound"}},
                         "metadata": {{"name": "{0}", "namespace": "{1}"}}, "spec": {{"volumeName": "pv-{0}"}}}})",
                     claim, ns));
  import(fmt::format(R"({{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {{"name": "pv-{0}"}},
                         "spec": {{"csi": {{"driver": "disk.example.com", "volumeHandle": "vol-{0}"}},
                           "nodeAffinity": {{"required": {{"nodeSelectorTerms": [{{"matchExpressions": [
                             {{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["{1}"]}}]}}]}}}}}}}})",
                     claim, zone_of(node)));
}

void Scene::add_daemon_set(int number) {
  import(owner_text("DaemonSet", number));
  for (int node = 0; node < node_count_; ++node) {
    const auto tie = R"("affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
      "nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [")" +
                     node_name(node) + R"("]}]}]}}},)";
    import(pod_text({"DaemonSet", number, fmt::format("workload-{}-{:05}", number, node), node, tie}));
  }
}

// Where pods land matters little to the engine's cost, so their rules are not looked at.
std::string Scene::next_open_node() {
  for (;;) {
    auto name = node_name(++last_placed_ % node_count_);
    if (const auto node = world_.node(name); node.ready() && !node.cordoned()) return name;
  }
}

void Scene::churn() {
  ++seconds_;
  for (int node = seconds_ % seconds_between_deletions_on_a_node; node < node_count_;
       node += seconds_between_deletions_on_a_node) {
    auto pods = world_.pods_on(node_name(node));
    std::erase_if(pods,
                  [](const sim::Object& pod) { return pod.controller()["kind"].text() != "ReplicaSet"; });
    if (!pods.empty()) world_.remove(kube::pods, pods[random_() % pods.size()].key());
  }
  for (int node = seconds_ % seconds_between_heartbeats; node < node_count_;
       node += seconds_between_heartbeats) {
    world_.api().edit(kube::nodes, node_name(node), "kubelet", [&](json::object& content) {
      content["status"].at("conditions").at(0).as_object()["lastHeartbeatTime"] = format_time(world_.now());
    });
  }
}

void Scene::upgrade() {
  for (int i = 0; i < skyhook_count; ++i) world_.apply(skyhook_yaml(i, "1.1.0"));
}

int Scene::reboots() const {
  int count = -1;  // The first node's set-up had one.
  for (int node = 0; node < node_count_; ++node) count += world_.reboots(node_name(node));
  return count;
}

}  // namespace refit::bench
