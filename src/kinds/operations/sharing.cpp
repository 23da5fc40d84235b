#include "kinds/operations/sharing.hpp"

namespace refit::operations {
namespace {

// The node and its pods are read afresh just before each of these.
bool restarts_something(const host::Command& command, const model::Node& node) {
  const bool runs_kubeadm =
      command.as<host::KubeadmUpgradeApply>() != nullptr || command.as<host::KubeadmUpgradeNode>() != nullptr;
  return command.as<host::Reboot>() != nullptr || command.as<host::UpgradeKubeletAndKubectl>() != nullptr ||
         command.as<host::RestartControlPlane>() != nullptr || (runs_kubeadm && node.control_plane());
}

// Whether the cluster must show what it did before the task goes on.
bool has_effect_to_await(const host::Command& command) {
  return command.as<host::UpgradeKubeletAndKubectl>() != nullptr ||
         command.as<host::WaitControlPlane>() != nullptr || command.as<host::Reboot>() != nullptr;
}

// One that brings an image does not, since a failure to pull that would be laid to the commands before it.
bool may_follow(const host::Command& command, const model::Node& node) {
  return command.runs_on_host() && !restarts_something(command, node) && !command.takes_an_image();
}

}  // namespace

std::span<const host::Command> commands_of_pod(const planner::NodePass& pass, const Operation& operation,
                                               const RuntimeTask& task, std::int64_t ask) {
  const auto left = std::span(task.commands).subspan(task.status.command - 1);
  // An answer may have been lost for want of room, if a webhook adds containers. Alone it has the most.
  if (operation.mode != ExecutionMode::Auto || !pass.cluster.settings.runs_visits() || ask > 1)
    return left.first(1);
  constexpr std::size_t copying_containers = 2;
  const auto room = host::most_containers - (left.front().takes_an_image() ? copying_containers : 0);
  std::size_t count = 1;
  while (count < std::min(room, left.size()) && !has_effect_to_await(left[count - 1]) &&
         may_follow(left[count], pass.stored))
    ++count;
  return left.first(count);
}

}  // namespace refit::operations
