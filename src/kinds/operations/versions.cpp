#include "kinds/operations/versions.hpp"

#include <algorithm>
#include <utility>

#include "base/version.hpp"

namespace refit::operations {
namespace {

constexpr std::string_view api_server_component = "kube-apiserver";
constexpr std::int64_t most_minors_of_kubelet_lag = 3;

// Major, minor and patch. A vendor's suffix does not bear on skew.
using Release = std::array<std::int64_t, 3>;

std::optional<Release> release_of(std::string_view text) {
  const auto version = Version::parse(text);
  return version ? std::optional(version->numbers()) : std::nullopt;
}

std::string_view component_of(const model::Pod& pod) {
  return pod.mirror ? model::value_of(pod.labels, "component") : "";
}

bool follows_release(std::string_view component) {
  return component == api_server_component || component == "kube-controller-manager" ||
         component == "kube-scheduler";
}

const model::KubeadmConfig* kubeadm_config_of(const planner::Cluster& cluster) {
  return cluster.kubeadm_config.empty() ? nullptr : cluster.kubeadm_config.begin()->second.get();
}

// Empty if what runs `text` can live with the target, being at most `most_behind` minor versions older.
std::string skew_of(std::string_view subject, std::string_view text, const Release& target,
                    std::int64_t most_behind) {
  const auto found = release_of(text);
  if (!found) return {};
  const auto at = fmt::format("{} is at {}", subject, text);
  if ((*found)[0] != target[0]) return at + ", another major version";
  if (*found > target) return at + ", which is newer; Refit does not downgrade";
  if (target[1] - (*found)[1] <= most_behind) return {};
  return fmt::format("{}, {} minor versions behind, and may be {} at most; upgrade to v{}.{} first", at,
                     target[1] - (*found)[1], most_behind, target[0], (*found)[1] + most_behind);
}

std::string leap_between(const std::string& node, std::string_view from, std::string_view to) {
  const auto found = release_of(from);
  const auto target = release_of(to);
  if (!found || !target || (*found)[0] != (*target)[0] || (*target)[1] - (*found)[1] <= 1) return {};
  return fmt::format(
      "the kubelet on node {} is at {}, {} minor versions below {}, and kubeadm upgrades a node by one at a "
      "time; upgrade it to v{}.{} first, or replace the node",
      node, from, (*target)[1] - (*found)[1], to, (*found)[0], (*found)[1] + 1);
}

std::string find_skew(const planner::Cluster& cluster, const Upgrade& upgrade) {
  const auto& version = upgrade.installation.kubernetes_version;
  const auto target = release_of(version);
  if (!target || Version::parse(version)->is_prerelease()) return "it is a pre-release; name a release";
  for (const auto& [name, node] : cluster.nodes) {
    for (const auto* pod : cluster.pods_on(name)) {
      if (component_of(*pod) != api_server_component) continue;
      auto skew = skew_of("the API server on node " + name, *pod->image_tag, *target, 1);
      if (!skew.empty()) return skew;
    }
  }
  auto skew = skew_of("ConfigMap kubeadm-config", kubeadm_config_of(cluster)->kubernetes_version, *target, 1);
  for (const auto& [name, node] : cluster.nodes) {
    if (!skew.empty()) break;
    if (node->control_plane() || upgrade.worker_selector.matches(node->labels))
      skew = leap_between(name, node->kubelet_version, version);
    if (!skew.empty()) return node->control_plane() ? skew : skew + ", or leave it out of workerSelector";
    skew = skew_of("the kubelet on node " + name, node->kubelet_version, *target, most_minors_of_kubelet_lag);
  }
  return skew;
}

}  // namespace

std::optional<Refusal> refusal_of(const planner::Cluster& cluster, const Operation& operation) {
  if (!operation.built_in()) return std::nullopt;
  if (kubeadm_config_of(cluster) == nullptr) {
    return Refusal{
        "NotKubeadmCluster",
        "there is no ConfigMap kube-system/kubeadm-config, so kubeadm does not manage this cluster"};
  }
  if (std::ranges::none_of(cluster.nodes, [](const auto& item) { return item.second->control_plane(); })) {
    return Refusal{"NotKubeadmCluster", fmt::format("no node has the label {}", model::control_plane_label)};
  }
  if (!operation.upgrade) return std::nullopt;
  const auto& version = operation.upgrade->installation.kubernetes_version;
  const auto skew = find_skew(cluster, *operation.upgrade);
  if (skew.empty()) return std::nullopt;
  return Refusal{std::string(version_skew_reason),
                 fmt::format("spec.upgrade.kubernetesVersion: cannot upgrade to {}: {}", version, skew)};
}

std::string kubelet_leap(const model::Node& node, const std::vector<host::Command>& commands) {
  std::string_view reached = node.kubelet_version;
  for (const auto& command : commands) {
    const auto* upgrade = command.as<host::UpgradeKubeletAndKubectl>();
    if (upgrade == nullptr) continue;
    const std::string_view next = upgrade->installation.kubernetes_version;
    if (auto leap = leap_between(node.name, std::exchange(reached, next), next); !leap.empty()) return leap;
  }
  return {};
}

bool is_at_target(const planner::Cluster& cluster, const model::Node& node, std::string_view version) {
  if (!kubelet_shortfall(node, version).empty()) return false;
  const auto* config = kubeadm_config_of(cluster);
  return !node.control_plane() ||
         (config != nullptr && release_of(config->kubernetes_version) == release_of(version) &&
          mirror_pods_shortfall(cluster, node, version).empty());
}

std::string kubelet_shortfall(const model::Node& node, std::string_view version) {
  if (!node.ready()) return "the node is not Ready";
  if (version.empty() || release_of(node.kubelet_version) == release_of(version)) return {};
  return fmt::format("the kubelet reports {}, not {}", node.kubelet_version, version);
}

std::string mirror_pods_shortfall(const planner::Cluster& cluster, const model::Node& node,
                                  std::string_view version) {
  bool has_api_server = false;
  for (const auto* pod : cluster.pods_on(node.name)) {
    const auto component = component_of(*pod);
    if (!follows_release(component) && component != "etcd") continue;
    has_api_server = has_api_server || component == api_server_component;
    if (!pod->ready() || pod->terminating) return fmt::format("pod {} is not ready", pod->key());
    // A patch may have put an image there whose name tells no version.
    const auto running = release_of(*pod->image_tag);
    if (follows_release(component) && !version.empty() && running && running != release_of(version))
      return fmt::format("pod {} runs {}, not {}", pod->key(), *pod->image_tag, version);
  }
  return has_api_server ? "" : "the node has no mirror pod of kube-apiserver";
}

}  // namespace refit::operations
