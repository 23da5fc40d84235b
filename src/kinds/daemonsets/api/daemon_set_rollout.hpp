#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/drain_options.hpp"
#include "model/hold.hpp"
#include "model/meta.hpp"
#include "model/resources.hpp"

namespace refit::daemonsets {

enum class RestartRule : std::uint8_t { WhenOutdated, WithEarlier, Never };

enum class DrainWhen : std::uint8_t { Never, EvictionFailed, Always };

struct ComponentSpec {
  std::string name;
  std::string ns;
  std::string daemon_set;  // Empty if it has a selector.
  model::Selector selector;
  RestartRule restart = RestartRule::WhenOutdated;
  std::string pause_label;
  bool optional = false;
  std::int64_t min_nodes = 0;
  Duration timeout{};
};

struct AwaitedJobs {
  model::Selector pods;
  std::optional<Duration> timeout;
  bool fail_on_timeout = false;
};

// The pods that use the device.
struct PodDeletion {
  std::vector<std::string> resources;  // A trailing * stands for any ending.
  std::vector<std::string> device_drivers;
  model::Selector pods;  // Empty selects none.
  model::DrainOptions options;
};

struct Validation {
  std::string ns;
  model::Selector pods;  // Empty if only resources are checked.
  model::Resources allocatable;
  Duration timeout{};
};

// Restarts DaemonSets that cannot restart under their users, a node at a time.
struct DaemonSetRollout : model::Meta {
  static constexpr std::string_view kind = "DaemonSetRollout";
  static constexpr std::string_view plural = "daemonsetrollouts";
  static constexpr std::string_view finalizer = "refit.dev/daemonset-rollout";

  std::vector<ComponentSpec> components;  // In dependency order.
  model::Selector node_selector;
  bool auto_upgrade = true;
  bool paused = false;
  std::int64_t max_parallel = 1;  // 0 is no limit of its own.
  std::int64_t max_failures = 1;
  std::optional<AwaitedJobs> jobs;
  std::optional<PodDeletion> pod_deletion;
  DrainWhen drain_when = DrainWhen::Always;
  model::DrainOptions drain;
  std::optional<Validation> validation;
  std::string skip_label;
  std::string safe_load_annotation;

  std::string problem;  // The first rule that it breaks, with the field and the remedy. Empty if it is valid.
  std::vector<std::string> finalizers;
  json::value status;

  // Never fails: an invalid one has a `problem`.
  [[nodiscard]] static DaemonSetRollout from_json(JsonView object);

  [[nodiscard]] model::HolderId holder_id() const { return {std::string(kind), name, uid}; }
  [[nodiscard]] bool has_finalizer() const { return std::ranges::count(finalizers, finalizer) > 0; }
};

}  // namespace refit::daemonsets

template <>
inline constexpr auto refit::model::spellings<refit::daemonsets::RestartRule> =
    refit::model::spelled("WhenOutdated", "WithEarlier", "Never");
template <>
inline constexpr auto refit::model::spellings<refit::daemonsets::DrainWhen> =
    refit::model::spelled("Never", "EvictionFailed", "Always");
