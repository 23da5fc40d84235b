#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/command_pod.hpp"
#include "model/enums.hpp"
#include "model/meta.hpp"
#include "model/package_pod.hpp"
#include "model/scheduling.hpp"
#include "model/taint.hpp"

namespace refit::model {

enum class Phase : std::uint8_t { Pending, Running, Succeeded, Failed, Unknown };
template <>
inline constexpr auto spellings<Phase> = spelled("Pending", "Running", "Succeeded", "Failed", "Unknown");

// How a pod that runs to completion has asked not to be moved.
enum class KeepMark : std::uint8_t { None, DoNotDisrupt, NotSafeToEvict };

// What only a DaemonSet's pod is asked.
struct DaemonState {
  std::string containers;     // A digest of its container IDs.
  std::string trouble;        // Why a container that is not ready is waiting, if the kubelet says.
  std::int64_t restarts = 0;  // The most of any container that is not ready.
};

struct ProbePod {
  std::vector<StepContainer> containers;  // The last is the agent's.
  std::string failure;                    // The kubelet's reason and text, for a pod in phase Failed.
};

// A large cluster has 150,000 of these, so what replicas have in common is shared.
struct Pod : Identity {
  Shared<std::string> node;
  Shared<StringMap> labels;
  Shared<OwnerReference> controller;
  Shared<std::vector<Toleration>> tolerations;
  Shared<Needs> needs;
  Shared<NodeRules> node_rules;
  Shared<PeerRules> peer_rules;
  Shared<std::vector<std::string>> claims;         // The keys of its PersistentVolumeClaims.
  Shared<std::vector<std::string>> device_claims;  // Of its ResourceClaims. "" is one that has no name yet.
  Shared<std::string> gang;  // "namespace/name" of the job that restarts if it goes. Mostly empty.
  Instant created;
  std::optional<Instant> ready_since;
  Shared<DaemonState> daemon;
  Shared<std::string> image_tag;  // On a mirror pod or a DaemonSet's: its first container's.
  Phase phase = Phase::Pending;
  bool terminating = false;
  bool disrupted = false;  // Evicted or preempted.
  bool crash_looping = false;
  bool mirror = false;
  bool has_empty_dir = false;
  bool of_job = false;  // Of Kubernetes' own kind. Other APIs have one of that name.
  bool runs_to_completion = false;
  KeepMark keep_mark = KeepMark::None;
  std::shared_ptr<const PackagePod>
      package;  // Set if it is labelled as a package's pod, which anyone can do.
  std::shared_ptr<const CommandPod> command;  // Likewise, for a command,
  std::shared_ptr<const ProbePod> probe;      // and for a look at the host.

  [[nodiscard]] static Pod from_json(JsonView object);

  [[nodiscard]] bool finished() const { return phase == Phase::Succeeded || phase == Phase::Failed; }
  [[nodiscard]] bool ready() const { return ready_since.has_value(); }
  [[nodiscard]] bool of_daemon_set() const { return controller->kind == "DaemonSet"; }
};

// Drops a tag, but not a registry's port or a digest.
[[nodiscard]] std::string_view without_tag(std::string_view image);
// Empty if it has none.
[[nodiscard]] std::string_view tag_of(std::string_view image);

}  // namespace refit::model
