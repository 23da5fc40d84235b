#pragma once

#include "sim/world.hpp"

// Nodes, workloads and disks with which tests set their scenes.
namespace refit::sim {

struct NodeOptions {
  StringMap labels;
  StringMap annotations;
  json::array taints;  // As in a Node's spec.
  bool unschedulable = false;
};

// A ReplicaSet, or a DaemonSet, whose pods are labelled app=<name>.
struct Workload {
  std::string name;
  std::string ns = "default";
  int replicas = 1;
  std::optional<int> min_available;  // Adds a PodDisruptionBudget of the same name.
  StringMap labels;
  bool on_delete = false;  // A DaemonSet's update strategy.
  json::object pod_spec;   // Merged over a spec with one container, "app".
};

inline Object create(World& world, const kube::Resource& resource, json::object object) {
  auto created = world.api().create(world.api().store().kind(resource), std::move(object), "admin");
  invariant(created.has_value(), created ? "" : created.error().message);
  return *created;
}

inline json::object workload_object(const Workload& workload) {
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

// The node is Ready at once.
inline void add_node(World& world, std::string_view name, const NodeOptions& options = {}) {
  StringMap labels = options.labels;
  if (name.size() <= 63) labels.emplace("kubernetes.io/hostname", name);
  json::object node;
  node["metadata"] = json::object{
      {"name", name}, {"labels", to_json(labels)}, {"annotations", to_json(options.annotations)}};
  node["spec"] = json::object{{"taints", options.taints}, {"unschedulable", options.unschedulable}};
  set_condition(node, "Ready", "True", format_time(world.now()), "KubeletReady");
  object_at(node, {"status", "nodeInfo"})["bootID"] = fmt::format("boot-0-{}", world.api().store().version());
  create(world, kube::nodes, std::move(node));
}

inline void add_workload(World& world, const Workload& workload) {
  json::object set = workload_object(workload);
  object_at(set, {"spec"})["replicas"] = workload.replicas;
  const Object created = create(world, kube::replica_sets, std::move(set));
  if (!workload.min_available) return;

  json::object budget;
  budget["metadata"] = json::object{{"name", workload.name}, {"namespace", workload.ns}};
  object_at(budget, {"spec"})["selector"] = created["spec"]["selector"].value();
  object_at(budget, {"spec"})["minAvailable"] = *workload.min_available;
  create(world, kube::disruption_budgets, std::move(budget));
}

inline void add_daemon_set(World& world, const Workload& workload) {
  json::object set = workload_object(workload);
  if (workload.on_delete) object_at(set, {"spec", "updateStrategy"})["type"] = "OnDelete";
  create(world, kube::daemon_sets, std::move(set));
}

// Lets the node attach that many volumes of the CSI driver "disks".
inline void add_disk_driver(World& world, std::string_view node, int slots) {
  world.patch(kube::nodes, node,
              "metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: 'true'}}");
  world.apply(fmt::format(R"({{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {{name: {}}},
      spec: {{drivers: [{{name: disks, allocatable: {{count: {}}}}}]}}}})",
                          node, slots));
}

// A ReadWriteOnce volume of that driver, and its claim in the namespace default, labelled app=<name>.
inline void add_disk(World& world, std::string_view name, const StringMap& annotations) {
  world.apply(fmt::format(
      R"({{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {0}, annotations: {1}}}, spec: {{
      accessModes: [ReadWriteOnce], csi: {{driver: disks, volumeHandle: {0}}}, claimRef: {{namespace: default, name: {0}}}}}}}
---
{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {0}, labels: {{app: {0}}}}},
      spec: {{volumeName: {0}, resources: {{requests: {{storage: 1Gi}}}}}}}})",
      name, to_text(to_json(annotations))));
  world.patch(kube::claims, object_key("default", name), "status: {phase: Bound, capacity: {storage: 1Gi}}",
              Part::Status);
}

}  // namespace refit::sim
