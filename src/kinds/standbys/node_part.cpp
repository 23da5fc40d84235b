#include "kinds/standbys/node_part.hpp"

#include <algorithm>

#include "kinds/standbys/node_chooser.hpp"
#include "model/names.hpp"

namespace refit::standbys {
namespace {

// A pod that is made before the label is stored would not be steered.
bool has_usable_standby(const planner::Cluster& cluster, const planner::Names& held, const Volume& volume) {
  return std::ranges::any_of(volume.standbys, [&](const Standby& each) {
    const auto* node = cluster.nodes.get(each.node());
    return each.state == State::Ready && node != nullptr && !held.contains(node->name) &&
           node->labels.contains(model::own::steering_label(volume.disk->name));
  });
}

bool may_get_standby(const planner::Cluster& cluster, const planner::Names& held, const Volume& volume) {
  if (volume.users.empty() || volume.quota() == 0) return false;
  const auto is_coming = [&](const Standby& each) {
    return each.state != State::Releasing && !held.contains(each.node());
  };
  return std::ranges::any_of(volume.standbys, is_coming) ||
         (volume.is_settled() &&
          NodeChooser(cluster, held, volume).pick([](const std::string&) { return true; }));
}

}  // namespace

void keep_steering_labels(const Objects& objects, planner::NodePass& pass) {
  constexpr auto prefix = model::own::steering_prefix;
  auto& labels = pass.node.labels;
  for (auto label = labels.lower_bound(prefix); label != labels.end() && label->first.starts_with(prefix);)
    label = labels.erase(label);
  for (const auto& claim : claims_on(pass.cluster, pass.stored.name)) {
    const Volume volume(objects, claim);
    if (volume.steered_to().contains(pass.stored.name))
      labels.emplace(model::own::steering_label(volume.disk->name), "true");
  }
}

std::optional<model::Wait> await_standbys(const Objects& objects, planner::NodePass& pass,
                                          const planner::Names& held, const planner::Pods& leaving,
                                          model::Hold& hold, Instant since, Instant latest) {
  planner::Names claims;
  for (const auto* pod : leaving) {
    if (pod->controller->uid.empty()) continue;  // It would not come back.
    for (const auto& claim : pod->claims) {
      if (Volume(objects, claim).is_served()) claims.insert(claim);
    }
  }
  if (!claims.empty()) hold.standbys = {since, {claims.begin(), claims.end()}};
  if (latest <= pass.now) return std::nullopt;
  for (const auto& claim : claims) {
    const Volume volume(objects, claim);
    if (has_usable_standby(pass.cluster, held, volume) || !may_get_standby(pass.cluster, held, volume))
      continue;
    const auto deadline = std::min(latest, since + volume.owner->prepare_timeout);
    if (pass.reached(deadline)) continue;
    return model::Wait{model::WaitReason::AwaitingStandby,
                       fmt::format("the drain waits for claim {} to be attached to another node", claim),
                       deadline};
  }
  return std::nullopt;
}

}  // namespace refit::standbys
