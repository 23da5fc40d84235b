#include "cli/command_outputs.hpp"

#include "cli/operation_view.hpp"

namespace refit::cli {

Result<CommandOutputs> CommandOutputs::find(Context& context, const model::Operation& operation) {
  Cluster* cluster = TRY(context.cluster());
  CommandOutputs outputs(context, *cluster);
  auto listed = parts_of(*cluster, kube::pods, operation);
  // The stored tails need no right to read pods.
  if (!listed && listed.error().kind == ErrorKind::Denied) return outputs;
  const auto objects = TRY(std::move(listed));
  for (const JsonView object : objects) {
    auto pod = model::Pod::from_json(object);
    if (!pod.command || !(pod.command->containers.back().running || pod.command->containers.back().exit))
      continue;
    // The first ask has the output; a later one only repeats the answer.
    auto& kept = outputs.pods_[{pod.command->task_uid, pod.command->command, pod.command->attempt}];
    if (!kept.command || pod.command->ask < kept.command->ask) kept = std::move(pod);
  }
  return outputs;
}

bool CommandOutputs::has_log(const model::RuntimeTask& task, std::int64_t command,
                             std::int64_t attempt) const {
  return pods_.contains({task.uid, command, attempt});
}

bool CommandOutputs::read(const model::RuntimeTask& task, const model::TaskResult& attempt, bool follow,
                          const Lines& take) const {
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
