#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kinds/operations/api/operation.hpp"
#include "planner/steps/command.hpp"

namespace refit::operations {

enum class RecoveryMode : std::uint8_t { Retry, Skip };

// How one attempt at one command ended.
struct TaskResult {
  std::int64_t command = 1;
  std::int64_t attempt = 1;
  host::CommandResult result;
  bool skipped = false;  // It failed, and an admin had the task go on.

  bool operator==(const TaskResult&) const = default;
};

struct TaskStatus : RunStatus, steps::CommandCursor {
  std::int64_t recovered_generation = 0;
  std::string waiting_reason;
  std::string waiting_for;
  std::vector<TaskResult> results;
  std::vector<std::string> would_evict;  // In a dry run.

  [[nodiscard]] static TaskStatus from_json(JsonView status);
  [[nodiscard]] json::object to_json(std::int64_t generation, std::int64_t commands) const;
  bool operator==(const TaskStatus&) const = default;
};

// One group's commands on one node.
struct RuntimeTask : model::Meta {
  static constexpr std::string_view kind = "RuntimeTask";
  static constexpr std::string_view plural = "runtimetasks";

  model::OwnerReference owner;
  std::string node;
  std::string node_uid;
  std::vector<host::Command> commands;  // None, if they cannot be read.
  std::optional<RecoveryMode> recovery;
  std::int64_t approved_command = 0;
  TaskStatus status;

  [[nodiscard]] static RuntimeTask from_json(JsonView object);

  // Null when all are done.
  [[nodiscard]] const host::Command* command_in_hand() const;
  [[nodiscard]] bool may_skip() const;
  [[nodiscard]] bool recovering() const;
  [[nodiscard]] bool departed() const { return status.phase == RunPhase::Deleted; }
  [[nodiscard]] bool failed() const { return !departed() && !status.error_reason.empty() && !recovering(); }
  // Pending or running.
  [[nodiscard]] bool active() const { return !departed() && !failed() && !status.completion_time; }
};

}  // namespace refit::operations

template <>
inline constexpr auto refit::model::spellings<refit::operations::RecoveryMode> =
    refit::model::spelled("RetryFailedCommand", "SkipFailedCommand");
