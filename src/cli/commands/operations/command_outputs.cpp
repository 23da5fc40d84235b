#include "cli/commands/operations/command_outputs.hpp"

#include <algorithm>

#include "cli/commands/operations/operation_view.hpp"
#include "cli/insight/findings.hpp"
#include "planner/steps/step.hpp"

namespace refit::cli {
namespace {

bool has_begun(const model::CommandPod& pod) {
  return pod.containers.back().running || pod.containers.back().exit;
}

Launch launch_in(const model::CommandPod& pod) {
  if (has_begun(pod)) return Launch::Started;
  if (std::ranges::any_of(pod.containers,
                          [](const auto& each) { return steps::obstacle_of(each).has_value(); }))
    return Launch::CannotStart;
  // A node can go down before its kubelet has reported the pod.
  return pod.reboots() ? Launch::Started : Launch::Starting;
}

}  // namespace

Result<CommandOutputs> CommandOutputs::find(Context& context, const operations::Operation& operation) {
  Cluster* cluster = TRY(context.cluster());
  CommandOutputs outputs(context, *cluster);
  auto listed = parts_of(*cluster, kube::pods, operation);
  // The stored tails need no right to read pods.
  outputs.sees_pods_ = listed || listed.error().kind != ErrorKind::Denied;
  if (!outputs.sees_pods_) return outputs;
  const auto objects = TRY(std::move(listed));
  for (const JsonView object : objects) {
    auto pod = model::Pod::from_json(object);
    if (!pod.command) continue;
    const Attempt attempt{pod.command->task_uid, pod.command->command, pod.command->attempt};
    outputs.launches_[attempt] = std::max(outputs.launches_[attempt], launch_in(*pod.command));
    if (!has_begun(*pod.command)) continue;
    // The first ask has the output; a later one only repeats the answer.
    auto& kept = outputs.pods_[attempt];
    if (!kept.command || pod.command->ask < kept.command->ask) kept = std::move(pod);
  }
  return outputs;
}

Launch CommandOutputs::launch_of(const operations::RuntimeTask& task) const {
  const auto& status = task.status;
  if (!sees_pods_)
    return status.attempt_began && !engine::is_start_failure(status.waiting_reason) ? Launch::Started
                                                                                    : Launch::Starting;
  const auto found = launches_.find({task.uid, status.command, status.attempt});
  return found == launches_.end() ? Launch::NoPod : found->second;
}

bool CommandOutputs::has_log(const operations::RuntimeTask& task, std::int64_t command,
                             std::int64_t attempt) const {
  return pods_.contains({task.uid, command, attempt});
}

bool CommandOutputs::read(const operations::RuntimeTask& task, const operations::TaskResult& attempt,
                          bool follow, const Lines& take) const {
  bool any = false;
  if (const auto found = pods_.find({task.uid, attempt.command, attempt.attempt}); found != pods_.end()) {
    const auto path =
        fmt::format("{}?container={}{}", kube::pods.path(found->second.ns, found->second.name, "log"),
                    model::CommandPod::container, follow ? "&follow=true" : "");
    const auto outcomes =
        cluster_->stream_lines({{.path = path, .timeout = {}}}, [&](std::size_t, std::string_view lines) {
          any = true;
          take(lines);
        });
    if (any && !outcomes.front()) {
      context_->warn(fmt::format("the output from node {} is incomplete: {}", task.node,
                                 outcomes.front().error().message));
    }
  }
  const std::string& tail = attempt.result.output;
  if (any || tail.empty()) return any;
  take(tail.ends_with('\n') ? tail : tail + '\n');
  return true;
}

std::string indented(std::string_view lines) {
  std::string text;
  for (const char each : lines) {
    if (text.empty() || text.back() == '\n') text += "  ";
    text += each;
  }
  return text;
}

}  // namespace refit::cli
