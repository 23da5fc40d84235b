#pragma once

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "planner/placement/choice.hpp"
#include "planner/placement/fit.hpp"

namespace refit::placement {

// Builds a cluster from YAML in flow style, without the outer braces.
class Placement : public testing::Test {
 protected:
  static json::value yaml(const std::string& members) {
    return parse_yaml("{" + members + "}").value().at(0);
  }

  // Ready, with 4 CPUs and 4Gi. `patch` is merged into the object.
  void node(const std::string& name, const std::string& labels = "", const std::string& patch = "") {
    auto object = yaml("metadata: {name: " + name + ", labels: {host: " + name + ", " + labels +
                       "}}, status: {allocatable: {cpu: 4, memory: 4Gi, pods: 110}, "
                       "conditions: [{type: Ready, status: 'True'}]}");
    apply_merge_patch(object, yaml(patch));
    cluster.put(cluster.nodes, model::Node::from_json(object));
  }

  // Of a ReplicaSet in the namespace "ns". Its label `app` is its name without digits.
  static model::Pod make(const std::string& name, const std::string& spec, const std::string& patch = "") {
    auto object =
        yaml("metadata: {name: " + name +
             ", namespace: ns, labels: {app: " + name.substr(0, name.find_first_of("0123456789")) +
             "}, ownerReferences: [{controller: true, kind: ReplicaSet, uid: u}]}, spec: {" + spec + "}");
    apply_merge_patch(object, yaml(patch));
    return model::Pod::from_json(object);
  }

  void pod(const std::string& name, const std::string& on, const std::string& spec = "",
           const std::string& patch = "") {
    cluster.put(cluster.pods, make(name, "nodeName: '" + on + "', " + spec, patch));
  }

  // A CSI volume of the driver "disks", bound to a claim of the same name.
  void volume(const std::string& name, const std::string& patch = "") {
    auto object =
        yaml("metadata: {name: " + name + "}, spec: {csi: {driver: disks, volumeHandle: " + name + "}}");
    apply_merge_patch(object, yaml(patch));
    cluster.put(cluster.volumes, model::PersistentVolume::from_json(object));
    cluster.put(cluster.claims,
                model::PersistentVolumeClaim::from_json(yaml("metadata: {name: " + name +
                                                             ", namespace: ns}, spec: {volumeName: " + name +
                                                             "}, status: {phase: Bound}")));
  }

  // Members of a pod's spec, each with its comma.
  static std::string requests(const std::string& list) {
    return "containers: [{resources: {requests: {" + list + "}}}], ";
  }
  static std::string mounts(const std::string& claim) {
    return "volumes: [{persistentVolumeClaim: {claimName: " + claim + "}}], ";
  }
  static std::string required(const std::string& kind, const std::string& terms) {
    return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: " + terms + "}}, ";
  }
  static std::string preferred(const std::string& kind, const std::string& terms) {
    return "affinity: {" + kind + ": {preferredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}}, ";
  }
  static std::string spread(const std::string& app, const std::string& key, const std::string& more = "") {
    return "topologySpreadConstraints: [" + peers(app, key, more) + "], ";
  }
  static std::string peers(const std::string& app, const std::string& key, const std::string& more = "") {
    return "{labelSelector: {matchLabels: {app: " + app + "}}, topologyKey: " + key + ", " + more + "}";
  }

  // The names of the nodes that would take a pod with the label app=new, run together.
  std::string takers(const std::string& spec, const Unusable& unusable = {}) const {
    const auto candidate = make("new", spec);
    const Board board(cluster, unusable);
    std::string names;
    for (const auto* site : survivors(board, {&candidate})) names += site->node->name;
    return names;
  }

  // The whole answer on one line.
  std::string drain(const std::string& name, const Unusable& unusable = {}) const {
    const auto fit = check_fit(cluster, unusable, name, cluster.pods_on(name),
                               [&](const model::Node& other) { return cluster.pods_on(other.name); });
    std::vector<std::string> parts{std::string(model::name_of(fit.verdict))};
    for (const auto& move : fit.moves) parts.push_back(move.pod + " to " + move.node);
    for (const auto& misfit : fit.unplaced) parts.push_back(misfit.pod + " " + misfit.reason);
    for (const auto& unknown : fit.unknown) parts.push_back(unknown.pod + "? " + unknown.reason);
    for (const auto& pinned : fit.pinned) parts.push_back(pinned + " pinned");
    return join(parts, "; ");
  }

  planner::Cluster cluster;
};

inline const std::string being_deleted = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}";
inline const std::string not_ready = "status: {conditions: [{type: Ready, status: 'False'}]}";

}  // namespace refit::placement
