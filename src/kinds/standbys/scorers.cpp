#include "kinds/standbys/scorers.hpp"

#include <algorithm>

namespace refit::standbys {
namespace {

// A node is there once for each of the pod's volumes that waits on it.
std::multiset<std::string_view> standby_nodes_of(const planner::Cluster& cluster, const model::Pod& pod) {
  std::multiset<std::string_view> nodes;
  for (const auto& claim : pod.claims) {
    for (const auto* each : cluster.attachments_for(claim)) {
      if (each->node != *pod.node && each->release_reason.empty() && !each->deleted) nodes.insert(each->node);
    }
  }
  return nodes;
}

}  // namespace

std::optional<std::int64_t> free_slots(const planner::Cluster& cluster, std::string_view node,
                                       std::string_view driver) {
  const auto* csi_node = cluster.csi_nodes.get(node);
  const auto limit = csi_node != nullptr ? csi_node->limit(driver) : std::nullopt;
  if (!limit) return std::nullopt;
  std::set<std::string_view> volumes;
  for (const auto* each : cluster.attachments_on(node)) {
    if (each->driver == driver) volumes.insert(each->volume.empty() ? each->name : each->volume);
  }
  for (const auto* pod : cluster.pods_on(node)) {
    for (const auto& claim : pod->claims) {
      const auto* volume = cluster.volume_of(claim);
      if (volume != nullptr && volume->driver == driver && !pod->finished()) volumes.insert(volume->name);
    }
  }
  return *limit - std::ssize(volumes);
}

placement::Measures attach_headroom(const placement::Board& board, const model::Pod& pod,
                                    const placement::Sites& sites) {
  const auto& cluster = board.cluster();
  placement::Measures least(sites.size(), 100);
  for (const auto& claim : pod.claims) {
    const auto* volume = cluster.volume_of(claim);
    for (std::size_t i = 0; volume != nullptr && i < sites.size(); ++i) {
      const auto& node = sites[i]->node->name;
      const auto free = free_slots(cluster, node, volume->driver);
      if (!free) continue;
      const auto percent = *free <= 0 ? 0 : 100 * *free / *cluster.csi_nodes.get(node)->limit(volume->driver);
      least[i] = std::min(least[i], static_cast<double>(percent));
    }
  }
  return least;
}

placement::Measures peer_standbys(const placement::Board& board, const model::Pod& pod,
                                  const placement::Sites& sites) {
  placement::Measures weights(sites.size());
  double total = 0;
  const auto add = [&](const model::PodTerm& term, double weight) {
    std::multiset<std::string_view> nodes;
    board.each_selected(term, [&](const model::Pod& peer, const placement::Site&) {
      nodes.merge(standby_nodes_of(board.cluster(), peer));
    });
    for (std::size_t i = 0; i < sites.size(); ++i)
      weights[i] += nodes.contains(sites[i]->node->name) ? weight : 0;
    total += weight;
  };
  for (const auto& term : pod.peer_rules->affinity) add(term, 100);  // As much as the strongest preference.
  for (const auto& term : pod.peer_rules->preferred) {
    if (term.weight > 0) add(term, static_cast<double>(term.weight));
  }
  if (total == 0) return {};
  for (auto& weight : weights) weight = 100 * weight / total;
  return weights;
}

placement::Measures own_standbys(const placement::Board& board, const model::Pod& pod,
                                 const placement::Sites& sites) {
  const auto nodes = standby_nodes_of(board.cluster(), pod);
  placement::Measures counts;
  for (const auto* site : sites) counts.push_back(static_cast<double>(nodes.count(site->node->name)));
  return counts;
}

}  // namespace refit::standbys
