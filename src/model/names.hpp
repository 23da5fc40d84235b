#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace refit::model {

// The names of one upstream API. No key of that API is spelled anywhere else.
struct Api {
  std::string_view group;  // Also the prefix of every key.
  std::string_view version;
  std::string_view kind;
  std::string_view plural;
  std::string_view singular;
  std::string_view stand_in_release;  // What upstream's tools take the operator's version to be.

  [[nodiscard]] std::string api_version() const { return key(version); }
  [[nodiscard]] std::string event_source() const { return fmt::format("{}-controller", singular); }

  // On the object.
  [[nodiscard]] std::string finalizer() const { return key(singular); }
  [[nodiscard]] std::string pause() const { return key("pause"); }
  [[nodiscard]] std::string disable() const { return key("disable"); }
  [[nodiscard]] std::string release() const { return key("version"); }
  [[nodiscard]] std::string condition(std::string_view type) const { return key(type); }

  // On a node, for the object called `name`.
  [[nodiscard]] std::string node_state(std::string_view name) const { return key("nodeState_", name); }
  [[nodiscard]] std::string node_status(std::string_view name) const { return key("status_", name); }
  [[nodiscard]] std::string node_release(std::string_view name) const { return key("version_", name); }
  [[nodiscard]] std::string cordon(std::string_view name) const { return key("cordon_", name); }
  [[nodiscard]] std::string drain_start(std::string_view name) const { return key("drainStart_", name); }
  [[nodiscard]] std::string drain_blocked(std::string_view name) const { return key("drainBlocked_", name); }
  [[nodiscard]] std::string node_condition(std::string_view name, std::string_view type) const {
    return fmt::format("{}/{}/{}", group, name, type);
  }

  // On a node, for all objects.
  [[nodiscard]] std::string ignore() const { return key("ignore"); }
  [[nodiscard]] std::string runtime_required_cordon() const { return key("runtimeRequiredCordon"); }
  [[nodiscard]] std::string auto_taint(std::string_view taint_key) const;

  // On step pods and ConfigMaps.
  [[nodiscard]] std::string owner_name() const { return key("name"); }
  [[nodiscard]] std::string package() const { return key("package"); }
  [[nodiscard]] std::string interrupt() const { return key("interrupt"); }
  [[nodiscard]] std::string node_metadata() const { return key("skyhook-node-meta"); }
  [[nodiscard]] std::string package_name() const { return key("Package.Name"); }
  [[nodiscard]] std::string package_version() const { return key("Package.Version"); }
  [[nodiscard]] std::string node_name() const { return key("Node.name"); }

  [[nodiscard]] std::string prefix() const { return key(""); }

 private:
  [[nodiscard]] std::string key(std::string_view first, std::string_view second = {}) const;
};

inline constexpr Api skyhook_api{"skyhook.nvidia.com", "v1alpha1", "Skyhook",
                                 "skyhooks",           "skyhook",  "v0.15.0"};
inline constexpr std::string_view deployment_policy_plural = "deploymentpolicies";
inline constexpr std::string_view default_compartment = "__default__";

// Refit's own names.
namespace own {
inline constexpr std::string_view group = "refit.dev";
inline constexpr std::string_view version = "v1alpha1";
inline constexpr std::string_view api_version = "refit.dev/v1alpha1";
inline constexpr std::string_view prefix = "refit.dev/";
inline constexpr std::string_view hold = "refit.dev/hold";
inline constexpr std::string_view wait_for_daemon_sets = "refit.dev/wait-for-daemonsets";
inline constexpr std::string_view pull = "refit.dev/pull";  // Labels a pod that only pulls images.
// On a step pod: digests of what Refit asked for, and of the further inputs that a retry should see anew.
inline constexpr std::string_view step_digest = "refit.dev/step";
inline constexpr std::string_view inputs_digest = "refit.dev/inputs";
// Labels on all that an Operation makes, and the annotation on its pods.
inline constexpr std::string_view operation = "refit.dev/operation";
inline constexpr std::string_view task_group = "refit.dev/group";
inline constexpr std::string_view command = "refit.dev/command";
// While it is "true" on an Operation, the pods of successful commands stay too.
inline constexpr std::string_view keep_pods = "refit.dev/keep-pods";
// Before a DaemonSetRollout's name: a node's state and record, and an admin's request to restart there.
inline constexpr std::string_view upgrade_prefix = "rollout.refit.dev/";
inline constexpr std::string_view request_prefix = "request.refit.dev/";
// Standby volumes. The opt-in is on a StorageClass or a PersistentVolume.
inline constexpr std::string_view max_attachments = "refit.dev/max-attachments";
inline constexpr std::string_view standby_access_mode = "refit.dev/standby-access-mode";
// Labels the attachments that Refit made, and the namespaces whose pods it steers.
inline constexpr std::string_view standby = "refit.dev/standby";
inline constexpr std::string_view steering_prefix = "standby.refit.dev/";
// While a ConfigMap of this name is in the operator's namespace, every standby is given up.
inline constexpr std::string_view release_standbys = "refit-release-standbys";

// Labels the nodes to which a PersistentVolume is attached.
[[nodiscard]] std::string steering_label(std::string_view volume);
[[nodiscard]] std::string upgrade(std::string_view rollout);
[[nodiscard]] std::string request(std::string_view rollout);
[[nodiscard]] std::string package_record(std::string_view name);
}  // namespace own

// Whether a node's label or annotation is one that the operator writes.
[[nodiscard]] bool is_operator_key(std::string_view key);

// The parts joined by "-", made fit for a name of at most `max_length` bytes and ended by their hash.
[[nodiscard]] std::string safe_name(std::size_t max_length, std::initializer_list<std::string_view> parts);

}  // namespace refit::model
