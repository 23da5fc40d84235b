#pragma once

#include <optional>
#include <string>

#include "base/host_command.hpp"
#include "model/package_pod.hpp"

namespace refit::model {

// The annotation by which a pod says which commands it runs.
struct CommandLabel {
  std::string owner_uid;
  std::string task_uid;  // Or whatever else names this run in the host's journal.
  std::int64_t command = 1;
  std::int64_t attempt = 1;
  // A pod that ends with no answer is followed by another, for the same attempt. 0 for a command that follows
  // another in its pod, and so was not asked for by itself.
  std::int64_t ask = 1;
  std::string action;             // The command's key.
  bool last = false;              // The task has no command after those of this pod.
  std::string boot_id;            // The node's when the pod was made.
  std::vector<std::string> then;  // The keys of the commands that follow it in the pod.
  std::string owner_kind;         // Empty for an Operation.

  [[nodiscard]] static CommandLabel parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  // Of the first of `then`. No command is tried again in a pod that it does not begin.
  [[nodiscard]] CommandLabel next() const;
  [[nodiscard]] bool follows_another() const { return ask == 0; }
  [[nodiscard]] std::string container() const;
};

// One command of such a pod, and how far it has come.
struct CommandRun : CommandLabel {
  std::vector<StepContainer> containers;      // The last is the agent's.
  std::optional<host::CommandResult> result;  // The agent's answer.

  [[nodiscard]] bool reboots() const { return action == host::Reboot::key; }
  [[nodiscard]] bool succeeded() const { return result && result->outcome == host::Outcome::Succeeded; }
  [[nodiscard]] bool declined() const { return result && result->outcome == host::Outcome::NotStarted; }
};

// A pod stands as the command whose turn it is: the first that has not succeeded, or else the last. What the
// containers after that one say means nothing yet.
struct CommandPod : CommandRun {
  std::vector<CommandRun> earlier;  // All have succeeded.
  std::string failure;              // The kubelet's reason and text, for a pod in phase Failed.
  bool closed = false;
  bool partly_started = false;  // One command's container has ended, and another's has never started.

  // Empty for a pod without the annotation.
  [[nodiscard]] static std::optional<CommandPod> from_json(JsonView pod);

  // The earlier ones, and then itself.
  [[nodiscard]] std::vector<const CommandRun*> reached() const;
  // Null unless the pod has reached that attempt.
  [[nodiscard]] const CommandRun* find(std::int64_t index, std::int64_t attempt_number) const;
  [[nodiscard]] bool is_shared() const { return !earlier.empty() || !then.empty(); }
  // A container has ended without passing the turn on, so those that wait for it would do so for ever.
  [[nodiscard]] bool is_halted() const;
};

}  // namespace refit::model
