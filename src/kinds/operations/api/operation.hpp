#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/host_command.hpp"
#include "model/hold.hpp"
#include "model/meta.hpp"
#include "model/selector.hpp"

// An Operation, and the groups that it expands into. Their tasks are in runtime_task.hpp.
namespace refit::operations {

enum class ExecutionMode : std::uint8_t { Auto, Controlled, DryRun };

enum class NodeFilter : std::uint8_t { All, Head, Tail };

enum class Disruption : std::uint8_t { None, Cordon, Drain };

enum class RunPhase : std::uint8_t { Pending, Running, Paused, Succeeded, Failed, Deleted };

// What the statuses of all three kinds have.
struct RunStatus {
  RunPhase phase = RunPhase::Pending;
  std::optional<Instant> start_time;
  std::optional<Instant> completion_time;  // Once it is set, nothing more happens.
  std::string error_reason;
  std::string error_message;

  [[nodiscard]] static RunStatus from_json(JsonView status);
  [[nodiscard]] json::object to_json(std::int64_t generation) const;
  bool operator==(const RunStatus&) const = default;
};

struct GroupSpec {
  model::Selector node_selector;
  NodeFilter filter = NodeFilter::All;
  std::int64_t most_active = 1;  // From createStrategy and maxParallel.
  Disruption disruption = Disruption::Drain;
  bool continue_on_failure = false;
  std::vector<host::Command> commands;

  // The error begins with the field.
  [[nodiscard]] static Result<GroupSpec> from_json(JsonView spec);
  [[nodiscard]] json::object to_json() const;
  bool operator==(const GroupSpec&) const = default;
};

// One entry of an Operation's plan.
struct PlannedGroup {
  std::string name;
  GroupSpec spec;
};

struct Upgrade {
  host::Installation installation;
  model::Selector worker_selector;
  std::int64_t max_parallel_workers = 1;
  host::KubeadmFlags flags;
};

struct Operation : model::Meta {
  static constexpr std::string_view kind = "Operation";
  static constexpr std::string_view plural = "operations";

  ExecutionMode mode = ExecutionMode::Auto;
  bool paused = false;
  std::vector<std::string> wait_for_daemon_sets;
  std::optional<Upgrade> upgrade;
  std::optional<host::Renewal> renewal;
  std::vector<PlannedGroup> workflow;  // Of a custom one.
  std::string problem;                 // Why it cannot run as it is.

  RunStatus run;
  StringMap control_plane;  // UIDs by name, as they were when it started.
  std::int64_t succeeded_groups = 0;
  json::value status;

  [[nodiscard]] static Operation from_json(JsonView object);

  [[nodiscard]] bool built_in() const { return upgrade || renewal; }
  [[nodiscard]] bool dry_run() const { return mode == ExecutionMode::DryRun; }
  [[nodiscard]] model::HolderId holder_id() const { return {std::string(kind), name, uid}; }
};

inline constexpr std::string_view invalid_state_reason = "InvalidState";

struct RuntimeTaskGroup : model::Meta {
  static constexpr std::string_view kind = "RuntimeTaskGroup";
  static constexpr std::string_view plural = "runtimetaskgroups";

  model::OwnerReference owner;
  std::string entry;  // Its name in the plan.
  GroupSpec spec;     // Without commands, if it cannot be read.

  RunStatus run;
  StringMap members;  // UIDs by name, as they were when it started.
  json::value status;

  [[nodiscard]] static RuntimeTaskGroup from_json(JsonView object);
  [[nodiscard]] bool is_under_way() const {
    return run.start_time && !run.completion_time && run.phase != RunPhase::Failed;
  }
};

[[nodiscard]] Result<std::vector<host::Command>> commands_from_json(JsonView commands);
[[nodiscard]] json::array commands_to_json(const std::vector<host::Command>& commands);

}  // namespace refit::operations

template <>
inline constexpr auto refit::model::spellings<refit::operations::ExecutionMode> =
    refit::model::spelled("Auto", "Controlled", "DryRun");
template <>
inline constexpr auto refit::model::spellings<refit::operations::NodeFilter> =
    refit::model::spelled("All", "Head", "Tail");
template <>
inline constexpr auto refit::model::spellings<refit::operations::Disruption> =
    refit::model::spelled("None", "Cordon", "Drain");
template <>
inline constexpr auto refit::model::spellings<refit::operations::RunPhase> =
    refit::model::spelled("Pending", "Running", "Paused", "Succeeded", "Failed", "Deleted");
