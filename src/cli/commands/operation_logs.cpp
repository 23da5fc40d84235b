#include <set>

#include "cli/commands.hpp"
#include "cli/operation_view.hpp"

namespace refit::cli {
namespace {

class AttemptPrinter {
 public:
  explicit AttemptPrinter(Context& context) : context_(context) {}

  // Each attempt once, however often it is asked.
  void print(const OperationView::Group& group, const model::RuntimeTask& task,
             const CommandOutputs& outputs) {
    const auto& status = task.status;
    for (const auto& each : status.results) print(group, task, each, ending_of(each.result), outputs);
    if (status.attempt_began && outputs.has_log(task, status.command, status.attempt))
      print(group, task, {status.command, status.attempt}, "running", outputs);
  }

  [[nodiscard]] bool printed_any() const { return !printed_.empty(); }

 private:
  void print(const OperationView::Group& group, const model::RuntimeTask& task,
             const model::TaskResult& attempt, std::string_view ending, const CommandOutputs& outputs) {
    if (attempt.command < 1 || attempt.command > std::ssize(task.commands) ||
        !printed_.emplace(task.uid, attempt.command, attempt.attempt).second) {
      return;
    }
    context_.say("{}: {}, command {} ({}), attempt {}: {}", task.node, group.object.entry, attempt.command,
                 task.commands[attempt.command - 1].key(), attempt.attempt, ending);
    outputs.read(task, attempt, context_.given().has("follow"),
                 [&](std::string_view lines) { context_.write(indented(lines)); });
  }

  Context& context_;
  std::set<std::tuple<std::string, std::int64_t, std::int64_t>> printed_;
};

}  // namespace

Result<> run_operation_logs(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const std::string node = context.given().value("node");
  AttemptPrinter printer(context);
  while (true) {
    const auto view = TRY(OperationView::read(*cluster, context.argument(0)));
    const auto outputs = TRY(CommandOutputs::find(*cluster, view.operation));
    for (const auto& group : view.groups) {
      for (const auto& task : group.tasks) {
        if (node.empty() || task.node == node) printer.print(group, task, outputs);
      }
    }
    const auto& run = view.operation.run;
    if (!context.given().has("follow") || run.completion_time || run.phase == model::RunPhase::Failed) {
      TRY(view.tasks_on(node));
      if (!printer.printed_any()) context.tell("No command has run yet");
      return {};
    }
    cluster->sleep(1s);
  }
}

}  // namespace refit::cli
