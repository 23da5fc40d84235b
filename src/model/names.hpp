#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace refit::model {

// The names of one upstream API. No key of that API is spelled anywhere else.
struct Api {
  std::string_view group;  // Also the prefix of every key.
  std::string_view version;
  std::string_view kind;
  std::string_view plural;
  std::string_view singular;
  std::string_view stand_in_release;  // What upstream's tools take the operator's version to be.
  bool runs_jobs = false;             // Otherwise a stage is a bare pod.

  [[nodiscard]] const Api& other() const;
  [[nodiscard]] std::string api_version() const { return key(version); }
  [[nodiscard]] std::string event_source() const { return fmt::format("{}-controller", singular); }

  // On the object.
  [[nodiscard]] std::string finalizer() const { return key(singular); }
  [[nodiscard]] std::string pause() const { return key("pause"); }
  [[nodiscard]] std::string disable() const { return key("disable"); }
  [[nodiscard]] std::string release() const { return key("version"); }
  [[nodiscard]] std::string mirrored_generation() const { return key("mirrored-generation"); }
  [[nodiscard]] std::string condition(std::string_view type) const { return key(type); }

  // On a node, for the object called `name`.
  [[nodiscard]] std::string node_state(std::string_view name) const { return key("nodeState_", name); }
  [[nodiscard]] std::string node_status(std::string_view name) const { return key("status_", name); }
  [[nodiscard]] std::string node_release(std::string_view name) const { return key("version_", name); }
  [[nodiscard]] std::string cordon(std::string_view name) const { return key("cordon_", name); }
  [[nodiscard]] std::string drain_start(std::string_view name) const { return key("drainStart_", name); }
  [[nodiscard]] std::string drain_blocked(std::string_view name) const { return key("drainBlocked_", name); }
  [[nodiscard]] std::array<std::string, 6> node_annotations(std::string_view name) const;  // All those above.
  // The other API's key while the state has yet to be moved from there.
  [[nodiscard]] std::string node_state_among(const StringMap& annotations, std::string_view name) const;
  [[nodiscard]] std::string node_condition(std::string_view name, std::string_view type) const {
    return fmt::format("{}/{}/{}", group, name, type);
  }

  // On a node, for all objects.
  [[nodiscard]] std::string ignore() const { return key("ignore"); }
  [[nodiscard]] std::string runtime_required_cordon() const { return key("runtimeRequiredCordon"); }
  [[nodiscard]] std::string overall_status() const { return key("status"); }
  [[nodiscard]] std::string bootstrapped() const { return key("bootstrapped"); }
  [[nodiscard]] std::string bootstrapped_at() const { return key("bootstrappedAt"); }
  [[nodiscard]] std::string auto_taint(std::string_view taint_key) const;

  // On step pods and ConfigMaps.
  [[nodiscard]] std::string owner_name() const { return key("name"); }
  [[nodiscard]] std::string package() const { return key("package"); }
  [[nodiscard]] std::string interrupt() const { return key("interrupt"); }
  [[nodiscard]] std::string node_metadata() const { return key("skyhook-node-meta"); }
  [[nodiscard]] std::string package_name() const { return key("Package.Name"); }
  [[nodiscard]] std::string package_version() const { return key("Package.Version"); }
  [[nodiscard]] std::string node_name() const { return key("Node.name"); }

  // On Jobs.
  [[nodiscard]] std::string stage() const { return key("stage"); }
  [[nodiscard]] std::string generation() const { return key("generation"); }
  [[nodiscard]] std::string node() const { return key("node"); }
  [[nodiscard]] std::string resource_id() const { return key("resource-id"); }
  [[nodiscard]] std::string state_recorded() const { return key("state-recorded"); }
  [[nodiscard]] std::string restart_limit_exceeded() const { return key("restart-limit-exceeded"); }

  [[nodiscard]] bool has_key(std::string_view key) const;
  [[nodiscard]] bool has_key_in(const StringMap& map) const;

 private:
  [[nodiscard]] std::string key(std::string_view first, std::string_view second = {}) const;
};

inline constexpr Api skyhook_api{"skyhook.nvidia.com", "v1alpha1", "Skyhook",
                                 "skyhooks",           "skyhook",  "v0.15.0"};
inline constexpr Api nodewright_api{
    "nodewright.nvidia.com", "v1alpha1", "NodeWright", "nodewrights", "nodewright", "v0.20.0", true};
// Of two objects with one name, the first kind's is the live one.
inline constexpr std::array apis{&nodewright_api, &skyhook_api};

// Null for any other kind.
[[nodiscard]] const Api* api_of_kind(std::string_view kind);
// By its apiVersion.
[[nodiscard]] const Api& api_of(JsonView object);
// The API under whose name a map has this key, if any. What is set for a whole node counts under either.
[[nodiscard]] const Api* api_with(const StringMap& map, std::string (Api::*key)() const);
// The label by which a node is ignored, or nothing.
[[nodiscard]] std::string ignore_label_in(const StringMap& labels);

inline constexpr std::string_view deployment_policy_plural = "deploymentpolicies";
inline constexpr std::string_view default_compartment = "__default__";

// Refit's own names.
namespace own {
inline constexpr std::string_view group = "refit.dev";
inline constexpr std::string_view version = "v1alpha1";
inline constexpr std::string_view api_version = "refit.dev/v1alpha1";
inline constexpr std::string_view prefix = "refit.dev/";
inline constexpr std::string_view hold = "refit.dev/hold";
// By DaemonSet UID: the spell of readiness that its pod on a held node is in, and when that was first seen.
inline constexpr std::string_view ready_pods = "refit.dev/ready-pods";
// Who made a NodeHold or an Operation. A NodeHold lends its node to an Operation with the same value.
inline constexpr std::string_view requested_by = "refit.dev/requested-by";
// Who last wrote the spec of an object that works on nodes, as admission was told.
inline constexpr std::string_view changed_by = "refit.dev/changed-by";
// On a node that is being worked on: what its entry in the history will need.
inline constexpr std::string_view trail = "refit.dev/trail";
// Labels the ConfigMaps that hold the history, with the version of their format.
inline constexpr std::string_view history = "refit.dev/history";
inline constexpr std::string_view wait_for_daemon_sets = "refit.dev/wait-for-daemonsets";
inline constexpr std::string_view interrupt_group = "refit.dev/interrupt-group";
inline constexpr std::string_view pull = "refit.dev/pull";  // Labels a pod that only pulls images.
// On a Skyhook whose name a NodeWright has taken. It never runs again.
inline constexpr std::string_view superseded = "refit.dev/superseded";
// On a step pod: digests of what Refit asked for, and of the further inputs that a retry should see anew.
inline constexpr std::string_view step_digest = "refit.dev/step";
inline constexpr std::string_view inputs_digest = "refit.dev/inputs";
// On a visit's pod. The label is its ID, and the annotations say what it runs, and that no more may begin.
inline constexpr std::string_view visit = "refit.dev/visit";
inline constexpr std::string_view visit_closed = "refit.dev/visit-closed";
// With a file's name, an annotation there that holds the file.
inline constexpr std::string_view node_metadata_prefix = "node-metadata.refit.dev/";
// Labels on all that an Operation makes, and the annotation on its pods.
inline constexpr std::string_view operation = "refit.dev/operation";
inline constexpr std::string_view task_group = "refit.dev/group";
inline constexpr std::string_view command = "refit.dev/command";
// Labels the pod of a command that is no Operation's.
inline constexpr std::string_view command_for = "refit.dev/command-for";
// While it is "true" on an Operation, the pods of successful commands stay too.
inline constexpr std::string_view keep_pods = "refit.dev/keep-pods";
// Before a DaemonSetRollout's name: a node's state and record, and an admin's request to restart there.
inline constexpr std::string_view upgrade_prefix = "rollout.refit.dev/";
inline constexpr std::string_view request_prefix = "request.refit.dev/";
// Before a Trigger's name: its record on a node.
inline constexpr std::string_view trigger_prefix = "trigger.refit.dev/";
// On a held node: how far the policies' release.commands have come.
inline constexpr std::string_view release_commands = "refit.dev/release-commands";
// On a node: what a person has answered to a wait for one. The node's next pass takes it away.
inline constexpr std::string_view verdict = "refit.dev/verdict";
// Labels on a pod that only looks at its host: the sort of look, and the object that it is for.
inline constexpr std::string_view probe = "refit.dev/probe";
inline constexpr std::string_view probe_for = "refit.dev/probe-for";
// On a Skyhook: a request to verify its nodes once, and how often to do so anyway.
inline constexpr std::string_view verify = "refit.dev/verify";
inline constexpr std::string_view verify_every = "refit.dev/verify-every";
// Before a Skyhook's name: what was found when a node was last verified.
inline constexpr std::string_view drift_prefix = "drift.refit.dev/";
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
