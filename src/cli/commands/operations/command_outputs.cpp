#include "cli/commands/operations/command_outputs.hpp"

#include <algorithm>

#include "cli/insight/findings.hpp"
#include "planner/steps/step.hpp"

namespace refit::cli {
namespace {

bool has_begun(const model::CommandRun& pod) {
  return pod.containers.back().running || pod.containers.back().exit;
}

Launch launch_in(const model::CommandRun& pod) {
  if (has_begun(pod)) return Launch::Started;
  if (std::ranges::any_of(pod.containers,
                          [](const auto& each) { return steps::obstacle_of(each).has_value(); }))
    return Launch::CannotStart;
  // A node can go down before its kubelet has reported the pod.
  return pod.reboots() ? Launch::Started : Launch::Starting;
}

}  // namespace

void CommandOutputs::note(const model::Pod& pod, bool deleted) {
  for (const auto* run : pod.command->reached()) {
    const auto path =
        fmt::format("{}?container={}", kube::pods.path(pod.ns, pod.name, "log"), run->container());
    pods_[{run->task_uid, run->command, run->attempt}][pod.uid] = {
        run->ask, launch_in(*run), has_begun(*run) && !run->declined() ? path : "", deleted};
  }
}

Result<> CommandOutputs::do_without_pods(const Error& error) {
  if (error.kind != ErrorKind::Denied) return std::unexpected(error);
  sees_pods_ = false;
  forget_pods();
  return {};
}

const planner::ByName<CommandOutputs::Source>& CommandOutputs::sources_of(const Attempt& attempt) const {
  static const planner::ByName<Source> none;
  const auto found = pods_.find(attempt);
  return found == pods_.end() ? none : found->second;
}

// The first ask has the output; a later one only repeats the answer.
const CommandOutputs::Source* CommandOutputs::log_of(const Attempt& attempt) const {
  const Source* first = nullptr;
  for (const auto& [uid, source] : sources_of(attempt)) {
    if (!source.deleted && !source.log_path.empty() && (first == nullptr || source.ask < first->ask))
      first = &source;
  }
  return first;
}

bool CommandOutputs::lacks_last_pod(const operations::RuntimeTask& task) const {
  if (task.status.results.empty() || task.status.results.back().result.output.empty()) return false;
  const auto& last = task.status.results.back();
  return std::ranges::all_of(sources_of({task.uid, last.command, last.attempt}),
                             [](const auto& item) { return item.second.log_path.empty(); });
}

Launch CommandOutputs::launch_of(const operations::RuntimeTask& task) const {
  const auto& status = task.status;
  if (!sees_pods_)
    return status.attempt_began && !engine::is_start_failure(status.waiting_reason) ? Launch::Started
                                                                                    : Launch::Starting;
  auto furthest = Launch::NoPod;
  for (const auto& [uid, source] : sources_of({task.uid, status.command, status.attempt})) {
    if (!source.deleted) furthest = std::max(furthest, source.launch);
  }
  return furthest;
}

bool CommandOutputs::has_log(const operations::RuntimeTask& task, std::int64_t command,
                             std::int64_t attempt) const {
  return log_of({task.uid, command, attempt}) != nullptr;
}

bool CommandOutputs::read(const operations::RuntimeTask& task, const operations::TaskResult& attempt,
                          bool follow, const Lines& take) const {
  bool any = false;
  if (const auto* log = log_of({task.uid, attempt.command, attempt.attempt})) {
    const auto path = log->log_path + (follow ? "&follow=true" : "");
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
