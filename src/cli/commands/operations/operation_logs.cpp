#include <map>

#include "cli/commands.hpp"
#include "cli/commands/operations/operation_view.hpp"
#include "cli/commands/operations/operation_watch.hpp"
#include "cli/outage_patience.hpp"

namespace refit::cli {
namespace {

class AttemptPrinter {
 public:
  AttemptPrinter(Context& context, Cluster& cluster, std::string node)
      : context_(context),
        watch_(context, cluster, std::string(context.argument(0))),
        node_(std::move(node)) {}

  // Prints what is new since the last call.
  Result<> print_news() {
    const bool follows = !watch_.operation().uid.empty();
    TRY(watch_.look());
    if (follows && has_stopped()) {
      watch_.start_over();
      TRY(watch_.look());
    }
    const auto tasks = watch_.take_changed();
    for (const auto* task : tasks) {
      if (!node_.empty() && task->node != node_) continue;
      found_task_ = true;
      const auto& status = task->status;
      for (const auto& each : status.results) print(*task, each, true);
      if (status.attempt_began && watch_.outputs().has_log(*task, status.command, status.attempt))
        print(*task, {status.command, status.attempt}, false);
    }
    return {};
  }

  [[nodiscard]] bool has_stopped() const {
    const auto& run = watch_.operation().run;
    return run.completion_time || run.phase == operations::RunPhase::Failed;
  }
  [[nodiscard]] bool found_task() const { return found_task_; }
  [[nodiscard]] bool printed_any() const { return !shown_.empty(); }

 private:
  struct Shown {
    bool output = false;
    bool ending = false;
  };

  // An attempt that was shown running gets a second heading, which says how it ended.
  void print(const operations::RuntimeTask& task, const operations::TaskResult& attempt, bool ended) {
    if (attempt.command < 1 || attempt.command > std::ssize(task.commands)) return;
    const auto [entry, is_new] = shown_.try_emplace({task.uid, attempt.command, attempt.attempt});
    Shown& shown = entry->second;
    if (!is_new && (shown.ending || !ended)) return;
    shown.ending = ended;
    context_.say("{}: {}, command {} ({}), attempt {}: {}", task.node, watch_.group_of(task), attempt.command,
                 task.commands[attempt.command - 1].key(), attempt.attempt,
                 ended ? ending_of(attempt.result) : "running");
    if (shown.output) return;
    shown.output = watch_.outputs().read(task, attempt, context_.given().has("follow"),
                                         [&](std::string_view lines) { context_.write(indented(lines)); });
  }

  Context& context_;
  OperationWatch watch_;
  std::string node_;  // Empty for all.
  bool found_task_ = false;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Shown> shown_;
};

}  // namespace

Result<> run_operation_logs(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const std::string node = context.given().value("node");
  AttemptPrinter printer(context, *cluster, node);
  TRY(printer.print_news());
  // An upgrade restarts the API server.
  OutagePatience patience;
  for (bool over = !context.given().has("follow") || printer.has_stopped(); !over;) {
    cluster->sleep(1s);
    const auto printed = printer.print_news();
    if (patience.final(printed, cluster->clock().now())) return printed;
    over = printed && printer.has_stopped();
  }
  if (!node.empty() && !printer.found_task()) return no_task_on(context.argument(0), node);
  if (!printer.printed_any()) context.tell("No command has run yet");
  return {};
}

}  // namespace refit::cli
