// Reads a cluster and a list of trials as JSON, and prints for each trial the filters that reject its pod on
// its node. A pod that the real scheduler bound stays for the trials after it.
#include <iostream>
#include <iterator>

#include "planner/placement/filters.hpp"

namespace refit::placement {
namespace {

template <typename AnyStore>
void fill(planner::Cluster& cluster, AnyStore& store, JsonView objects) {
  for (const auto& object : objects.array()) cluster.put(store, AnyStore::Object::from_json(object));
}

json::array rejecting_filters(const planner::Cluster& cluster, const model::Pod& pod, std::string_view node) {
  const Board board(cluster, {});
  const auto* site = board.site(node);
  invariant(site != nullptr, "a trial names a node of the cluster");
  json::array names;
  for (const auto& filter : filters) {
    if (const auto test = filter.prepare(board, pod); test && test(*site)) names.emplace_back(filter.name);
  }
  return names;
}

json::array judge(JsonView input) {
  planner::Cluster cluster;
  fill(cluster, cluster.nodes, input["nodes"]);
  fill(cluster, cluster.pods, input["pods"]);
  fill(cluster, cluster.namespaces, input["namespaces"]);
  fill(cluster, cluster.volumes, input["volumes"]);
  fill(cluster, cluster.claims, input["claims"]);
  fill(cluster, cluster.csi_nodes, input["csiNodes"]);
  json::array verdicts;
  for (const JsonView trial : input["trials"].array()) {
    auto pod = model::Pod::from_json(trial["pod"]);
    verdicts.push_back(rejecting_filters(cluster, pod, trial["node"].text()));
    if (!trial["bound"].boolean()) continue;
    pod.node = trial["node"].string();
    cluster.put(cluster.pods, std::move(pod));
  }
  return verdicts;
}

}  // namespace
}  // namespace refit::placement

int main() {
  const auto input = refit::parse_json(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  if (!input) {
    std::cerr << input.error().message << '\n';
    return 1;
  }
  std::cout << refit::to_text(refit::placement::judge(*input)) << '\n';
}
