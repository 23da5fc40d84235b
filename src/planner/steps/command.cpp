#include "planner/steps/command.hpp"

#include <algorithm>

namespace refit::steps {
namespace {

using host::CommandResult;
using host::Outcome;

constexpr std::int64_t most_asks = 5;

class PodJudge {
 public:
  PodJudge(planner::NodePass& pass, const host::Command& command, const CommandCursor& cursor,
           const Step& pod)
      : pass_(pass),
        command_(command),
        pod_(pod),
        run_(*pod.command->find(cursor.command, cursor.attempt)),
        since_(run_.follows_another() ? cursor.attempt_began.value_or(pass.now) : pod.created) {}

  [[nodiscard]] Judgement verdict(std::string awaited) {
    if (run_.succeeded()) {
      return awaited.empty() ? Judgement(*run_.result)
                             : until_deadline({"AwaitingEffect", std::move(awaited)});
    }
    if (run_.result && !run_.declined()) {
      auto result = *run_.result;
      result.message = command_failure(std::move(result.message), run_.containers.back());
      return result;
    }
    if (pod_.is<Failed>()) return ended(Outcome::ExecutionError, pod_.trouble->text);
    return pod_.is<Lost>() ? judge_lost() : judge_unfinished();
  }

 private:
  [[nodiscard]] Judgement judge_unfinished() {
    if (pass_.stored.unreachable()) return until_deadline({"NodeSilent", "the node's kubelet is silent"});
    const auto& trouble = pod_.trouble;
    if (!trouble) return until_deadline({});
    if (has_passed(start_patience)) return ended(Outcome::ExecutionError, trouble->text);
    return Delay{std::string(model::name_of(trouble->fault)), trouble->text};
  }

  [[nodiscard]] Judgement judge_lost() {
    if (run_.reboots() && !run_.result && (pass_.stored.boot_id == run_.boot_id || !pass_.stored.ready()))
      return until_deadline({"Rebooting", "the node has yet to come back from its reboot"});
    if (run_.ask < most_asks) return AskAgain{};
    return ended(Outcome::ExecutionError, fmt::format("{} pods have ended with no answer; the last: {}",
                                                      run_.ask, pod_.trouble->text));
  }

  // The agent keeps the timeout itself. This one is for when it cannot say so.
  [[nodiscard]] Judgement until_deadline(Delay delay) {
    const Duration limit = command_.timeout() + host::kill_delay + start_patience;
    if (!has_passed(limit)) return delay;
    return ended(
        Outcome::Timeout,
        fmt::format("after {}, {}", format_duration(limit),
                    delay.text.empty() ? fmt::format("pod {} has not ended", pod_.key()) : delay.text));
  }

  // The API server may have been down with the node, so only a fresh read can show that time has run out.
  [[nodiscard]] bool has_passed(Duration limit) {
    return pass_.reached(since_ + limit) && pass_.freshly_read();
  }

  [[nodiscard]] CommandResult ended(Outcome outcome, std::string message) const {
    auto result = run_.result.value_or(CommandResult{.start_time = since_});
    result.outcome = outcome;
    result.completion_time = pass_.now;
    result.message = std::move(message);
    return result;
  }

  planner::NodePass& pass_;
  const host::Command& command_;
  const Step& pod_;
  const model::CommandRun& run_;
  Instant since_;  // When its turn came.
};

}  // namespace

const Step* latest_pod(const Runner& runner, std::string_view run, const CommandCursor& cursor) {
  const Step* latest = nullptr;
  std::int64_t highest_ask = -1;
  for (const auto& step : runner.all()) {
    const auto* reached = step.command && step.command->task_uid == run
                              ? step.command->find(cursor.command, cursor.attempt)
                              : nullptr;
    if (reached == nullptr || reached->ask <= highest_ask) continue;
    latest = &step;
    highest_ask = reached->ask;
  }
  return latest;
}

Judgement judge_command(planner::NodePass& pass, const host::Command& command, const CommandCursor& cursor,
                        const Step& pod, std::string awaited) {
  if (command.as<host::Reboot>() != nullptr) {
    awaited = pass.stored.boot_id == cursor.boot_id ? "the node reports its old boot ID"
              : pass.stored.ready()                 ? ""
                                                    : "the node is not Ready";
  }
  return PodJudge(pass, command, cursor, pod).verdict(std::move(awaited));
}

std::optional<CommandResult> result_without_pod(planner::NodePass& pass, const host::Command& command,
                                                Instant began) {
  // The stored time is cut to the second.
  if (const auto* wait = command.as<host::Wait>();
      wait != nullptr && wait->seconds > 0 && !pass.reached(began + std::chrono::seconds(wait->seconds + 1)))
    return std::nullopt;
  const bool fails = command.as<host::Fail>() != nullptr;
  return CommandResult{.outcome = fails ? Outcome::ExecutionError : Outcome::Succeeded,
                       .start_time = began,
                       .completion_time = pass.now,
                       .message = fails ? "it always fails" : ""};
}

bool has_command_under_way(const model::Node& node, const Runner& runner, std::string_view owner_uid) {
  return std::ranges::any_of(runner.all(), [&](const Step& step) {
    // On an unreachable node, a deleted pod would never be seen to go, and cannot start again.
    return step.command && step.command->owner_uid == owner_uid && step.working() &&
           !(step.terminating && node.unreachable());
  });
}

bool is_in_the_way(const Step& step, const host::Command& command, std::string_view owner_uid) {
  return step.working() && (command.as<host::Reboot>() != nullptr || step.reboots() ||
                            (step.command && step.command->owner_uid == owner_uid));
}

Container agent_container(std::string_view name, const std::string& image, host::Argv arguments) {
  return {.name = std::string(name),
          .image = image,
          .as_root = true,
          .args = std::move(arguments),
          .resources = {{.cpu_request = "0", .memory_request = "0"}}};
}

// It has no owner reference: the garbage collector would take it before the gate had seen how it ended.
StepSpec command_pod(const planner::NodePass& pass, model::CommandLabel label,
                     std::span<const host::Command> commands, const CommandCursor& cursor, bool dry_run) {
  label.command = cursor.command;
  label.attempt = cursor.attempt;
  label.action = commands.front().key();
  label.boot_id = pass.stored.boot_id;
  for (const auto& command : commands.subspan(1)) label.then.emplace_back(command.key());
  StepSpec spec{.node = pass.stored.name, .annotations = {{std::string(model::own::command), label.text()}}};
  spec.tolerations.push_back(json::object{{"operator", "Exists"}});
  for (const auto& command : commands) {
    // Any boot since a reboot's first attempt counts as that reboot. Other commands are ordered anew by each
    // pod.
    const auto& boot_id = command.as<host::Reboot>() != nullptr ? cursor.boot_id : pass.stored.boot_id;
    const host::CommandRequest request{
        label.task_uid, label.command, label.attempt, command.timeout().count(), dry_run, command, boot_id};
    spec.containers.push_back(
        agent_container(label.container(), pass.cluster.settings.agent_image,
                        {std::string(host::verb), std::string(host_mount), request.encode()}));
    spec.containers.back().access = Access::Host;
    // Deleting the pod does not cut its command short.
    spec.grace_seconds =
        std::max(spec.grace_seconds.value_or(0), request.timeout_seconds + 2 * host::kill_delay.count());
    if (!label.then.empty()) label = label.next();
  }
  return spec;
}

}  // namespace refit::steps
