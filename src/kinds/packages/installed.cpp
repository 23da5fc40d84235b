#include "kinds/packages/installed.hpp"

namespace refit::packages {

std::vector<model::HolderId> at_work_on(const Rollouts& rollouts, const model::Node& node) {
  std::vector<model::HolderId> found;
  for (const auto& [key, value] : node.labels) {
    if (value != model::name_of(model::Status::InProgress) &&
        value != model::name_of(model::Status::Erroring))
      continue;
    const auto rollout = rollouts.find(std::string_view(key).substr(key.find('_') + 1));
    if (rollout != rollouts.end() && key == rollout->second.skyhook->api->node_status(rollout->first))
      found.push_back(rollout->second.skyhook->holder_id());
  }
  return found;
}

bool add_package_versions(const Rollouts& rollouts, const model::Node& node, const model::HolderId* only,
                          StringMap& versions) {
  if (only != nullptr && model::api_of_kind(only->kind) == nullptr) return true;
  bool is_finished = true;
  for (const auto& [name, rollout] : rollouts) {
    if (only != nullptr && only->name != name) continue;
    const auto& skyhook = *rollout.skyhook;
    const auto state = node_state_of(node.annotations, skyhook.api->node_state_among(node.annotations, name));
    StringMap found;
    for (const auto& [key, entry] : state.value_or(NodeState{})) {
      auto& text = found[fmt::format("{}/{}", name, entry.name)];
      text += (text.empty() ? "" : " and ") + entry.version;
      if (entry.unfinished())
        text += fmt::format(" ({} {})", model::name_of(entry.stage), model::name_of(entry.state));
      is_finished = is_finished && !entry.unfinished();
    }
    for (const auto& [package_name, package] : skyhook.spec.packages) {
      if (rollout.compartments.of(node.name))
        found.try_emplace(fmt::format("{}/{}", name, package_name), "none");
    }
    versions.merge(found);
  }
  return is_finished;
}

}  // namespace refit::packages
