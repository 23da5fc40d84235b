#include "kinds/operations/attempt.hpp"

#include "kinds/operations/versions.hpp"

namespace refit::operations {
namespace {

using host::CommandResult;
using host::Outcome;

constexpr std::int64_t most_asks = 5;

// What the cluster has yet to show of a command that the agent calls done.
std::string awaited_effect(const planner::NodePass& pass, const RuntimeTask& task) {
  const auto& command = *task.command_in_hand();
  if (!has_effect_to_await(command)) return {};
  const auto& node = pass.stored;
  if (const auto* upgrade = command.as<host::UpgradeKubeletAndKubectl>())
    return kubelet_shortfall(node, upgrade->installation.kubernetes_version);
  if (const auto* wait = command.as<host::WaitControlPlane>())
    return mirror_pods_shortfall(pass.cluster, node, wait->kubernetes_version);
  return node.boot_id == task.status.boot_id ? "the node reports its old boot ID"
                                             : kubelet_shortfall(node, "");
}

class PodJudge {
 public:
  PodJudge(planner::NodePass& pass, const RuntimeTask& task, const steps::Step& pod)
      : pass_(pass),
        task_(task),
        pod_(pod),
        run_(*pod.command->find(task.status.command, task.status.attempt)),
        since_(run_.follows_another() ? task.status.attempt_began.value_or(pass.now) : pod.created) {}

  [[nodiscard]] Verdict verdict() {
    if (run_.succeeded()) {
      auto awaited = awaited_effect(pass_, task_);
      return awaited.empty() ? Verdict(*run_.result) : until_deadline({"AwaitingEffect", std::move(awaited)});
    }
    if (run_.result && !run_.declined()) {
      auto result = *run_.result;
      result.message = steps::command_failure(std::move(result.message), run_.containers.back());
      return result;
    }
    if (pod_.is<steps::Failed>()) return ended(Outcome::ExecutionError, pod_.trouble->text);
    return pod_.is<steps::Lost>() ? judge_lost() : judge_unfinished();
  }

 private:
  [[nodiscard]] Verdict judge_unfinished() {
    if (pass_.stored.unreachable()) return until_deadline({"NodeSilent", "the node's kubelet is silent"});
    const auto& trouble = pod_.trouble;
    if (!trouble) return until_deadline({});
    if (has_passed(steps::start_patience)) return ended(Outcome::ExecutionError, trouble->text);
    return Delay{std::string(model::name_of(trouble->fault)), trouble->text};
  }

  [[nodiscard]] Verdict judge_lost() {
    if (run_.reboots() && !run_.result && (pass_.stored.boot_id == run_.boot_id || !pass_.stored.ready()))
      return until_deadline({"Rebooting", "the node has yet to come back from its reboot"});
    if (run_.ask < most_asks) return AskAgain{};
    return ended(Outcome::ExecutionError, fmt::format("{} pods have ended with no answer; the last: {}",
                                                      run_.ask, pod_.trouble->text));
  }

  // The agent keeps the timeout itself. This one is for when it cannot say so.
  [[nodiscard]] Verdict until_deadline(Delay delay) {
    const Duration limit = task_.command_in_hand()->timeout() + host::kill_delay + steps::start_patience;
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
  const RuntimeTask& task_;
  const steps::Step& pod_;
  const model::CommandRun& run_;
  Instant since_;  // When its turn came.
};

}  // namespace

bool has_effect_to_await(const host::Command& command) {
  return command.as<host::UpgradeKubeletAndKubectl>() != nullptr ||
         command.as<host::WaitControlPlane>() != nullptr || command.as<host::Reboot>() != nullptr;
}

Verdict judge_step(planner::NodePass& pass, const RuntimeTask& task, const steps::Step& pod) {
  return PodJudge(pass, task, pod).verdict();
}

}  // namespace refit::operations
