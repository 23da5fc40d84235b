#pragma once

#include <string>
#include <variant>

#include "kinds/operations/objects.hpp"
#include "planner/steps/runner.hpp"

// What a command's pod shows of the attempt that it was made for.
namespace refit::operations {

// Both are empty while the command simply runs.
struct Delay {
  std::string reason;
  std::string text;
};

// The pod has ended with no answer. Another is safe to make, as the host's journal knows what became of the
// attempt.
struct AskAgain {};

using Verdict = std::variant<Delay, AskAgain, host::CommandResult>;

// Whether the cluster must show what it did before the task goes on.
[[nodiscard]] bool has_effect_to_await(const host::Command& command);

// The pod must have reached the task's attempt in hand.
[[nodiscard]] Verdict judge_step(planner::NodePass& pass, const RuntimeTask& task, const steps::Step& pod);

}  // namespace refit::operations
