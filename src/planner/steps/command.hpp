#pragma once

#include <span>
#include <variant>

#include "planner/steps/runner.hpp"

// One command on one host: its pod, and what that shows of the attempt that it was made for.
namespace refit::steps {

// How far a list of commands has come on a node. Its owner stores it.
struct CommandCursor {
  std::int64_t command = 1;  // The one in hand, from 1. One past the last when all are done.
  std::int64_t attempt = 1;
  std::optional<Instant> attempt_began;
  std::string boot_id;  // The node's at that time.

  bool operator==(const CommandCursor&) const = default;
};

// Both are empty while the command simply runs.
struct Delay {
  std::string reason;
  std::string text;
};

// The pod has ended with no answer. Another is safe to make, as the host's journal knows what became of the
// attempt.
struct AskAgain {};

using Judgement = std::variant<Delay, AskAgain, host::CommandResult>;

// Of the run's pods that have reached the attempt in hand. Null if there is none.
[[nodiscard]] const Step* latest_pod(const Runner& runner, std::string_view run, const CommandCursor& cursor);
// For such a pod. `awaited` is what the cluster has yet to show of a command other than a reboot.
[[nodiscard]] Judgement judge_command(planner::NodePass& pass, const host::Command& command,
                                      const CommandCursor& cursor, const Step& pod, std::string awaited = {});
// For a command that has no pod. Empty until its time is up.
[[nodiscard]] std::optional<host::CommandResult> result_without_pod(planner::NodePass& pass,
                                                                    const host::Command& command,
                                                                    Instant began);

// Whether a command of the owner's is running on the node, or is about to.
[[nodiscard]] bool has_command_under_way(const model::Node& node, const Runner& runner,
                                         std::string_view owner_uid);
// Whether the command must wait for that step. A reboot would kill whatever else runs on the host.
[[nodiscard]] bool is_in_the_way(const Step& step, const host::Command& command, std::string_view owner_uid);

// The agent, asking for nothing so that it fits on a full node. Nobody knows what it will need, so it has no
// limit.
[[nodiscard]] Container agent_container(std::string_view name, const std::string& image,
                                        host::Argv arguments);
// A container for each command. The caller names and labels it.
[[nodiscard]] StepSpec command_pod(const planner::NodePass& pass, model::CommandLabel label,
                                   std::span<const host::Command> commands, const CommandCursor& cursor,
                                   bool dry_run = false);

}  // namespace refit::steps
