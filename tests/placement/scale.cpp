// Measures the model and the fit check on 5,000 nodes with 150,000 pods. Times are CPU time.
#include <malloc.h>

#include <ctime>

#include "planner/placement/fit.hpp"

namespace refit::placement {
namespace {

constexpr int node_count = 5'000;
constexpr int daemon_sets = 3;
constexpr int workloads = 2'700;  // A tenth are StatefulSets, whose pods each have their own labels.
constexpr int replicas = 50;

std::string node_name(int number) { return fmt::format("ip-10-0-{:04}.compute.internal", number); }

json::value node_json(int number) {
  json::object labels{{"kubernetes.io/hostname", node_name(number)},
                      {"kubernetes.io/os", "linux"},
                      {"topology.kubernetes.io/zone", fmt::format("zone-{}", number % 3)}};
  for (int i = 0; i < 15; ++i) labels[fmt::format("example.com/label-{}", i)] = "value";
  const json::object ready{{"type", "Ready"}, {"status", "True"}};
  return json::object{
      {"metadata", json::object{{"name", node_name(number)}, {"labels", labels}}},
      {"status",
       json::object{{"allocatable", json::object{{"cpu", "16"}, {"memory", "64Gi"}, {"pods", "110"}}},
                    {"conditions", json::array{ready}}}}};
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

std::string tied_to(int node) {
  return R"("affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
    "nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [")" +
         node_name(node) + R"("]}]}]}}},)";
}

json::value pod_json(std::string_view kind, int workload, int replica, int node, const std::string& rules) {
  const auto name = fmt::format("workload-{}-7d4b9c6f58-{:05}", workload, replica);
  const auto text = fmt::format(
      R"({{"metadata": {{"name": "{0}", "namespace": "team-{1}", "uid": "{2:030}{3:06}",
        "resourceVersion": "123456789", "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {{"app": "workload-{2}", "app.kubernetes.io/managed-by": "Helm", "revision": "{4}"}},
        "ownerReferences": [{{"controller": true, "kind": "{5}", "name": "workload-{2}-7d4b9c6f58",
                              "uid": "{2:036}"}}]}},
      "spec": {{{6} "nodeName": "{7}", "schedulerName": "default-scheduler",
        "containers": [{{"resources": {{"requests": {{"cpu": "{8}m", "memory": "512Mi"}}}}}}],
        "tolerations": [{{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}},
          {{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}}]}},
      "status": {{"phase": "Running"}}}})",
      name, workload % 100, workload, replica, kind == "StatefulSet" ? name : "7d4b9c6f58", kind, rules,
      node_name(node), 100 + workload % 7 * 50);
  return parse_json(text).value();
}

template <typename Work>
double milliseconds_of(Work work) {
  const auto start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) * 1000 / CLOCKS_PER_SEC;
}

void add_pods(planner::Cluster& cluster) {
  const auto bytes_before = mallinfo2().uordblks;
  double milliseconds = 0;
  const auto add = [&](const json::value& pod) {
    milliseconds += milliseconds_of([&] { cluster.put(cluster.pods, model::Pod::from_json(pod)); });
  };
  for (int i = 0; i < workloads * replicas; ++i) {
    const int workload = i / replicas;
    add(pod_json(workload % 10 == 3 ? "StatefulSet" : "ReplicaSet", workload, i % replicas,
                 (i + i / node_count * 53) % node_count, rules_of(workload)));
  }
  for (int i = 0; i < daemon_sets * node_count; ++i) {
    const int node = i % node_count;
    add(pod_json("DaemonSet", workloads + i / node_count, node, node, tied_to(node)));
  }
  fmt::print("{} pods: {} MB with their indexes, {:.1f} µs each to decode and index\n", cluster.pods.size(),
             (mallinfo2().uordblks - bytes_before) / 1'000'000,
             milliseconds * 1000 / static_cast<double>(cluster.pods.size()));
}

void time_check(const planner::Cluster& cluster, int other_nodes) {
  constexpr int runs = 10;
  const auto leaving_from = [&](const model::Node& node) {
    auto pods = cluster.pods_on(node.name);
    std::erase_if(pods, [](const auto* pod) { return pod->of_daemon_set(); });
    return pods;
  };
  Unusable unusable;
  for (int i = 0; i < other_nodes; ++i) unusable.insert(node_name(i * 10 + 1));
  std::size_t moves = 0;
  const double milliseconds = milliseconds_of([&] {
    for (int run = 0; run < runs; ++run) {
      const auto& node = *cluster.nodes.get(node_name(run * 470));
      moves += check_fit(cluster, unusable, node.name, leaving_from(node), leaving_from).moves.size();
    }
  });
  fmt::print("one check that moves {} pods, {} other nodes yet to drain: {:.1f} ms\n", moves / runs,
             other_nodes, milliseconds / runs);
}

}  // namespace
}  // namespace refit::placement

int main() {
  using namespace refit;
  planner::Cluster cluster;
  for (int i = 0; i < placement::node_count; ++i) {
    cluster.put(cluster.nodes, model::Node::from_json(placement::node_json(i)));
  }
  placement::add_pods(cluster);
  for (const int other_nodes : {0, 50, 500}) placement::time_check(cluster, other_nodes);
}
