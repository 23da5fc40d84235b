#include <algorithm>

#include "planner/gate/rehearsal.hpp"
#include "planner/packages/work.hpp"

namespace refit::packages {

// A node that is drained, not Ready or not yet serving loses nothing while its work fails to start.
bool Work::checks_first() const {
  return admitted() && !holder() && can_start() && needs_hold() && !visit_.is_drained() &&
         pass_.stored.ready() && !ledger_.standing(pass_.stored.name).uncounted;
}

std::optional<gate::Wait> Work::check_before_cordon() {
  if (!checks_first()) return pull_images(false);
  for (const auto& [name, package] : skyhook_.spec.packages) {
    if (!progress_.disruptive(package)) continue;
    // The pods of its stages differ in nothing that admission looks at.
    auto wait = gate::rehearse(pass_, render_run(order_for(package, model::Stage::Config)));
    if (!wait) continue;
    if (wait->reason == gate::Reason::PodRefused) {
      std::ignore = pull_images(false);  // Under a quota, that pod may be what takes the room.
      pull_trouble_ = planner::Trouble{planner::Fault::PodCannotStart, wait->cause};
    }
    return wait;
  }
  const auto& policies = visit_.policies();
  return pull_images(policies.empty() ||
                     std::ranges::any_of(policies, &model::MaintenancePolicy::pull_images_first));
}

std::optional<gate::Wait> Work::pull_images(bool pulls) {
  std::optional<planner::CreatePod> wanted;
  if (pulls) {
    Packages unsettled;
    for (const auto& [name, package] : skyhook_.spec.packages) {
      if (!progress_.settled(package)) unsettled.push_back(&package);
    }
    wanted = render_pull_pod(pass_.cluster.settings, skyhook_, unsettled, pass_.stored.name);
  }
  const Run* pod = nullptr;
  for (const auto* each : pull_pods_) {
    if (wanted && each->name == wanted->name) {
      pod = each;
    } else if (!each->terminating) {
      pass_.actions.emplace_back(planner::DeletePod{*each, 0});
    }
  }
  if (!wanted) return std::nullopt;

  gate::Wait pulling{gate::Reason::PullingImages, "the packages' images are being pulled before the cordon"};
  if (pod == nullptr) {
    pass_.actions.emplace_back(std::move(*wanted));
    return pulling;
  }
  pull_trouble_ = planner::pull_trouble_of(*pod->step);
  if (pull_trouble_) {
    pull_failed_ = pass_.reached(pod->created + planner::start_patience);
    return gate::Wait{gate::Reason::PullingImages, pull_trouble_->text};
  }
  // A kubelet that refuses the pod may have no room until the node is drained, so that is not waited for.
  if (pod->finished() || std::ranges::all_of(pod->step->containers, planner::has_its_image))
    return std::nullopt;
  // Nor is one that never starts, as on a node with a broken pod network, which step pods do not need.
  constexpr Duration pull_patience = 20min;
  return pass_.reached(pod->created + pull_patience) ? std::nullopt : std::optional(pulling);
}

}  // namespace refit::packages
