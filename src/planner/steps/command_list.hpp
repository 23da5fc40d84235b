#pragma once

#include "planner/steps/command.hpp"

namespace refit::steps {

// What an owner stores of one run of a list of commands on a node.
struct CommandProgress : CommandCursor {
  std::string run;     // Names it in the host's journal.
  std::string digest;  // Of the commands.

  // A new run. No two patches of one version of a node are both stored, so no two runs have one name.
  [[nodiscard]] static CommandProgress begin(const model::Node& node,
                                             std::span<const host::Command> commands);
  [[nodiscard]] bool is_of(std::span<const host::Command> commands) const;

  [[nodiscard]] static CommandProgress from_json(JsonView value);
  [[nodiscard]] json::object to_json() const;
  bool operator==(const CommandProgress&) const = default;
};

// Runs plain commands on a held node, in order and a pod each, for an owner that keeps the progress in the
// node's annotations. So each step forward is stored before the next is taken.
class CommandList {
 public:
  struct Ending {
    std::string failure;  // Empty if all have succeeded.
    bool timed_out = false;
  };

  CommandList(planner::NodePass& pass, Runner& runner, model::HolderId owner,
              std::span<const host::Command> commands, CommandProgress& progress)
      : pass_(pass), runner_(runner), owner_(std::move(owner)), commands_(commands), progress_(progress) {}

  // Records what the command in hand has done. Empty while there is more to do.
  [[nodiscard]] std::optional<Ending> observe();
  // For an owner that may disturb the node now. A reboot may be what ends a command of its own that hangs.
  void advance(bool overrides_own_pods = false);
  // Empty once the server is known to accept its pods.
  [[nodiscard]] std::optional<model::Wait> dry_run();

  // "command 1 of 2 (reboot)", and what it waits for.
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] const Delay& delay() const { return delay_; }
  [[nodiscard]] bool needs_pod() const { return next_ask_ > 0; }

 private:
  [[nodiscard]] const host::Command& in_hand() const { return commands_[progress_.command - 1]; }
  [[nodiscard]] std::optional<host::CommandResult> result();
  [[nodiscard]] StepSpec pod_for(const host::Command& command) const;

  planner::NodePass& pass_;
  Runner& runner_;
  model::HolderId owner_;
  std::span<const host::Command> commands_;
  CommandProgress& progress_;
  std::int64_t next_ask_ = 1;  // 0 while a pod is at work.
  Delay delay_;
};

// Deletes the pods of this kind's commands, but for those in hand. A command that has begun runs to its end.
void retire_commands(Runner& runner, std::string_view kind, std::span<const CommandProgress> in_hand);

}  // namespace refit::steps
