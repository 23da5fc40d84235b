// The commands that answer a task which waits for a person.
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/operations/operation_view.hpp"
#include "cli/commands/skyhooks/node_edit.hpp"
#include "engine/kind.hpp"
#include "kinds/operations/task_work.hpp"

namespace refit::cli {
namespace {

// The change to a task's spec, or an empty one for a task that does not wait for this.
using Answerer = std::function<Result<json::object>(const operations::RuntimeTask&)>;

Result<> answer_tasks(Context& context, std::string_view deed, std::string_view awaited,
                      const Answerer& answer) {
  Cluster* cluster = TRY(context.cluster());
  const auto view = TRY(OperationView::read(*cluster, context.argument(0)));
  const auto tasks = TRY(view.tasks_on(context.given().value("node")));
  int answered = 0;
  EditOutcome outcome;
  for (const auto* task : tasks) {
    if (task->command_in_hand() == nullptr) continue;
    auto spec = TRY(answer(*task));
    if (spec.empty()) continue;
    ++answered;
    const auto subject = fmt::format("command {} ({}) on node {}", task->status.command,
                                     task->command_in_hand()->key(), task->node);
    if (context.dry_run()) {
      context.say("[dry-run] Would have {} {}", lower_case(deed), subject);
      continue;
    }
    // The answer is for the task as it was read, and not for whatever it has come to since.
    const json::object patch{{"metadata", json::object{{"resourceVersion", task->resource_version}}},
                             {"spec", std::move(spec)}};
    if (const auto stored = cluster->call(
            kube::merge_patch(engine::resource_of<operations::RuntimeTask>.path("", task->name), patch))) {
      context.say("{} {}", deed, subject);
    } else {
      outcome.failures.push_back(fmt::format("{}: {}", subject, stored.error().message));
    }
  }
  if (answered > 0) return outcome.result("Not answered:");
  return invalid(R"(no such task of Operation "{0}" {1}; see: kubectl refit operation status {0})",
                 view.operation.name, awaited);
}

json::object recovery(const operations::RuntimeTask& task, operations::RecoveryMode mode) {
  return task.failed() ? json::object{{"recoveryMode", model::name_of(mode)}} : json::object();
}

}  // namespace

Result<> run_operation_approve(Context& context) {
  const bool to_the_end = context.given().has("all-commands");
  return answer_tasks(context, to_the_end ? "Approved all from" : "Approved", "awaits approval",
                      [&](const operations::RuntimeTask& task) -> Result<json::object> {
                        if (task.status.waiting_reason != operations::approval_reason) return json::object();
                        const std::int64_t last =
                            to_the_end ? std::ssize(task.commands) : task.status.command;
                        return json::object{{"approvedCommand", std::max(last, task.approved_command)}};
                      });
}

Result<> run_operation_retry(Context& context) {
  return answer_tasks(context, "Asked to retry", "has failed", [](const operations::RuntimeTask& task) {
    return recovery(task, operations::RecoveryMode::Retry);
  });
}

Result<> run_operation_skip(Context& context) {
  return answer_tasks(context, "Asked to skip", "has failed",
                      [](const operations::RuntimeTask& task) -> Result<json::object> {
                        if (!task.failed() || task.may_skip())
                          return recovery(task, operations::RecoveryMode::Skip);
                        return invalid("{} cannot be skipped; mend node {} and retry it",
                                       task.command_in_hand()->key(), task.node);
                      });
}

}  // namespace refit::cli
