#include "kinds/standbys/node_chooser.hpp"

#include <algorithm>
#include <ranges>

#include "kinds/standbys/scorers.hpp"
#include "planner/placement/choice.hpp"

namespace refit::standbys {
namespace {

using placement::Objection;
using planner::Site;

constexpr std::string_view managed_attach_annotation =
    "volumes.kubernetes.io/controller-managed-attach-detach";

}  // namespace

NodeChooser::NodeChooser(const planner::Cluster& cluster, const planner::Names& held, const Volume& volume)
    : cluster_(cluster), volume_(volume), board_(cluster, held) {
  for (const auto* pod : volume.users) board_.move(*pod, nullptr);
  tests_ = placement::tests_for(board_, volume.users);
}

std::optional<Objection> NodeChooser::objection_to(const Site& site) const {
  const auto& node = *site.node;
  if (auto objection = placement::first_objection(tests_, site)) return objection;
  if (site.barred || !node.ready() || node.deleting)
    return Objection{"is out of service", "are out of service"};
  const auto* csi_node = cluster_.csi_nodes.get(node.name);
  if (csi_node == nullptr || !csi_node->drivers.contains(volume_.disk->driver))
    return Objection{"lacks the driver ", "lack the driver ", volume_.disk->driver};
  if (!node.annotations.contains(managed_attach_annotation))
    return Objection{"attaches its own volumes", "attach their own volumes"};
  return std::nullopt;
}

std::optional<Objection> NodeChooser::objection_to_new(const Site& site) const {
  const auto& node = site.node->name;
  const auto& disk = *volume_.disk;
  if (volume_.used_on.contains(node) || volume_.has_attachment_on(node))
    return Objection{"has it already", "have it already"};
  if (auto objection = objection_to(site)) return objection;
  if (free_slots(cluster_, node, disk.driver).value_or(INT64_MAX) < 2)
    return Objection{"has no slot to spare", "have no slot to spare"};
  return std::nullopt;
}

bool NodeChooser::suits(std::string_view node) const {
  const auto* site = board_.site(node);
  return site != nullptr && !objection_to(*site);
}

Result<std::string> NodeChooser::pick(const std::function<bool(const std::string&)>& allows) const {
  placement::Sites sites;
  std::map<Objection, std::size_t> objections;
  for (const auto& site : board_.sites()) {
    if (const auto objection = objection_to_new(site)) {
      ++objections[*objection];
    } else if (allows(site.node->name)) {
      sites.push_back(&site);
    } else {
      ++objections[{"has failed to attach it", "have failed to attach it"}];
    }
  }
  if (sites.empty()) return invalid("{}", placement::explain(std::move(objections), board_.sites().size()));
  return best_of(sites)->node->name;
}

// A pod's volumes stay together. Beyond that, standbys are dealt a zone at a time, the pods' own zones last.
const Site* NodeChooser::best_of(const placement::Sites& sites) const {
  const auto& zones = board_.domains("topology.kubernetes.io/zone");
  std::map<std::size_t, int> crowding;
  for (const auto& node : volume_.used_on) {
    if (const auto* site = board_.site(node)) crowding[zones.of(*site)] = 1;
  }
  for (const auto& standby : volume_.standbys) {
    const auto* site = board_.site(standby.node());
    if (site != nullptr && standby.state != State::Releasing) crowding[zones.of(*site)] += 2;
  }
  const auto general = placement::score(board_, volume_.users, sites);
  const auto special = placement::score(board_, volume_.users, sites, standby_scorers);
  const auto siblings = volume_.users.empty() ? placement::Measures(sites.size())
                                              : own_standbys(board_, *volume_.users.front(), sites);
  const auto rank = [&](std::size_t i) {
    return std::tuple(siblings[i] == 0, crowding[zones.of(*sites[i])], -general[i] - special[i]);
  };
  return sites[std::ranges::min(std::views::iota(std::size_t{0}, sites.size()), {}, rank)];
}

}  // namespace refit::standbys
