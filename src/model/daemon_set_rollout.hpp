#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/drain_options.hpp"
#include "model/hold.hpp"
#include "model/meta.hpp"
#include "model/resources.hpp"

namespace refit::model {

enum class RestartRule : std::uint8_t { WhenOutdated, WithEarlier, Never };
template <>
inline constexpr auto spellings<RestartRule> = spelled("WhenOutdated", "WithEarlier", "Never");

enum class DrainWhen : std::uint8_t { Never, EvictionFailed, Always };
template <>
inline constexpr auto spellings<DrainWhen> = spelled("Never", "EvictionFailed", "Always");

struct Component {
  std::string name;
  std::string ns;
  std::string daemon_set;  // Empty if it has a selector.
  Selector selector;
  RestartRule restart = RestartRule::WhenOutdated;
  std::string pause_label;
  bool optional = false;
  std::int64_t min_nodes = 0;
  Duration timeout{};
};

struct AwaitedJobs {
  Selector pods;
  std::optional<Duration> timeout;
  bool fail_on_timeout = false;
};

// The pods that use the device.
struct PodDeletion {
  std::vector<std::string> resources;  // A trailing * stands for any ending.
  std::vector<std::string> device_drivers;
  Selector pods;  // Empty selects none.
  DrainOptions options;
};

struct Validation {
  std::string ns;
  Selector pods;  // Empty if only resources are checked.
  Resources allocatable;
  Duration timeout{};
};

// Restarts DaemonSets that cannot restart under their users, a node at a time.
struct DaemonSetRollout : Meta {
  static constexpr std::string_view kind = "DaemonSetRollout";
  static constexpr std::string_view plural = "daemonsetrollouts";
  static constexpr std::string_view finalizer = "refit.dev/daemonset-rollout";

  std::vector<Component> components;  // In dependency order.
  Selector node_selector;
  bool auto_upgrade = true;
  bool paused = false;
  std::int64_t max_parallel = 1;  // 0 is no limit of its own.
  std::int64_t max_failures = 1;
  std::optional<AwaitedJobs> jobs;
  std::optional<PodDeletion> pod_deletion;
  DrainWhen drain_when = DrainWhen::Always;
  DrainOptions drain;
  std::optional<Validation> validation;
  std::string skip_label;
  std::string safe_load_annotation;

  std::string problem;  // The first rule that it breaks, with the field and the remedy. Empty if it is valid.
  std::vector<std::string> finalizers;
  json::value status;

  // Never fails: an invalid one has a `problem`.
  [[nodiscard]] static DaemonSetRollout from_json(JsonView object);

  [[nodiscard]] HolderId holder_id() const { return {std::string(kind), name, uid}; }
  [[nodiscard]] bool has_finalizer() const { return std::ranges::count(finalizers, finalizer) > 0; }
};

}  // namespace refit::model
