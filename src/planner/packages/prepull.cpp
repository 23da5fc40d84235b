#include <algorithm>

#include "planner/packages/work.hpp"

namespace refit::packages {

bool Work::pulls_first() const {
  // A node that is held, not Ready or not yet serving loses nothing while an image is pulled.
  return admitted() && !holder() && can_start() && needs_hold() && !visit_.open() && pass_.stored.ready() &&
         !ledger_.standing(pass_.stored.name).uncounted &&
         std::ranges::any_of(visit_.policies(), &model::MaintenancePolicy::pull_images_first);
}

std::optional<gate::Wait> Work::pull_images() {
  std::optional<planner::CreatePod> wanted;
  if (pulls_first()) {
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
