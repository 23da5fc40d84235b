#include "kinds/packages/automatic_taint.hpp"

#include <algorithm>

namespace refit::packages {

void add_automatic_taint(const model::Settings& settings, const Rollout& rollout, model::Node& node) {
  const auto& skyhook = *rollout.skyhook;
  if (!skyhook.spec.runtime_required || !skyhook.spec.auto_taint_new_nodes) return;
  if (!skyhook.problem.empty() || skyhook.deleting || !rollout.compartments.of(node.name)) return;
  if (node.has_runtime_required_taint(settings)) return;
  node.taints.push_back(settings.runtime_required_taint);
  node.annotations[skyhook.api->auto_taint(settings.runtime_required_taint.key)] = "true";
}

bool is_automatic(const model::Taint& taint, const model::Node& node) {
  return std::ranges::any_of(model::apis, [&](const model::Api* api) {
    return node.annotations.contains(api->auto_taint(taint.key));
  });
}

}  // namespace refit::packages
