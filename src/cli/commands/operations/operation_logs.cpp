#include <map>

#include "cli/commands.hpp"
#include "cli/commands/operations/command_outputs.hpp"
#include "cli/commands/operations/operation_view.hpp"
#include "cli/outage_patience.hpp"

namespace refit::cli {
namespace {

class AttemptPrinter {
 public:
  AttemptPrinter(Context& context, Cluster& cluster) : context_(context), cluster_(cluster) {}

  // Prints what is new since the last call, and gives the view that it went by.
  Result<OperationView> print_news(const std::string& node) {
    auto view = TRY(OperationView::read(cluster_, context_.argument(0)));
    const auto outputs = TRY(CommandOutputs::find(context_, view.operation));
    for (const auto& group : view.groups) {
      for (const auto& task : group.tasks) {
        if (!node.empty() && task.node != node) continue;
        const auto& status = task.status;
        for (const auto& each : status.results) print(group, task, each, true, outputs);
        if (status.attempt_began && outputs.has_log(task, status.command, status.attempt))
          print(group, task, {status.command, status.attempt}, false, outputs);
      }
    }
    return view;
  }

  [[nodiscard]] bool printed_any() const { return !shown_.empty(); }

 private:
  struct Shown {
    bool output = false;
    bool ending = false;
  };

  // An attempt that was shown running gets a second heading, which says how it ended.
  void print(const OperationView::Group& group, const operations::RuntimeTask& task,
             const operations::TaskResult& attempt, bool ended, const CommandOutputs& outputs) {
    if (attempt.command < 1 || attempt.command > std::ssize(task.commands)) return;
    const auto [entry, is_new] = shown_.try_emplace({task.uid, attempt.command, attempt.attempt});
    Shown& shown = entry->second;
    if (!is_new && (shown.ending || !ended)) return;
    shown.ending = ended;
    context_.say("{}: {}, command {} ({}), attempt {}: {}", task.node, group.object.entry, attempt.command,
                 task.commands[attempt.command - 1].key(), attempt.attempt,
                 ended ? ending_of(attempt.result) : "running");
    if (shown.output) return;
    shown.output = outputs.read(task, attempt, context_.given().has("follow"),
                                [&](std::string_view lines) { context_.write(indented(lines)); });
  }

  Context& context_;
  Cluster& cluster_;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Shown> shown_;
};

}  // namespace

Result<> run_operation_logs(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const std::string node = context.given().value("node");
  const auto has_stopped = [](const auto& run) {
    return run.completion_time || run.phase == operations::RunPhase::Failed;
  };
  AttemptPrinter printer(context, *cluster);
  auto view = TRY(printer.print_news(node));
  // An upgrade restarts the API server.
  for (OutagePatience patience; context.given().has("follow") && !has_stopped(view.operation.run);) {
    cluster->sleep(1s);
    auto next = printer.print_news(node);
    if (patience.final(next, cluster->clock().now())) return std::unexpected(next.error());
    if (next) view = std::move(*next);
  }
  TRY(view.tasks_on(node));
  if (!printer.printed_any()) context.tell("No command has run yet");
  return {};
}

}  // namespace refit::cli
