#pragma once

#include <optional>
#include <string>

#include "base/host_command.hpp"
#include "model/package_pod.hpp"

namespace refit::model {

// The annotation by which a pod says which command of an Operation it runs.
struct CommandLabel {
  std::string operation_uid;
  std::string task_uid;
  std::int64_t command = 1;
  std::int64_t attempt = 1;
  std::int64_t ask = 1;  // A pod that ends with no answer is followed by another, for the same attempt.
  std::string action;    // The command's key.
  bool last = false;     // The task has no command after it.
  std::string boot_id;   // The node's when the pod was made.

  [[nodiscard]] static CommandLabel parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

// What such a pod is for, and how far it has come.
struct CommandPod : CommandLabel {
  static constexpr std::string_view container = "command";

  std::vector<StepContainer> containers;      // The last is the agent's.
  std::optional<host::CommandResult> result;  // The agent's answer.
  std::string failure;                        // The kubelet's reason and text, for a pod in phase Failed.

  // Empty for a pod without the annotation.
  [[nodiscard]] static std::optional<CommandPod> from_json(JsonView pod);

  [[nodiscard]] bool reboots() const { return action == host::Reboot::key; }
  [[nodiscard]] bool succeeded() const { return result && result->outcome == host::Outcome::Succeeded; }
};

}  // namespace refit::model
