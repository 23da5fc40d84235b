#include "cli/commands.hpp"
#include "cli/commands/operations/operation_view.hpp"
#include "kinds/operations/workflow.hpp"

namespace refit::cli {
namespace {

std::string summary_in(const json::value& status) {
  return model::find_condition(JsonView(status)["conditions"], "Ready")["message"].string();
}

json::object task_json(const operations::RuntimeTask& task) {
  json::object object = task.status.to_json(task.generation, std::ssize(task.commands));
  object.erase("observedGeneration");
  object["name"] = task.name;
  object["node"] = task.node;
  if (const auto* command = task.command_in_hand()) object["command"] = command->key();
  return object;
}

Row task_row(const std::string& group, const operations::RuntimeTask& task) {
  const auto& status = task.status;
  const auto* command = task.command_in_hand();
  return {
      group, task.node, std::string(model::name_of(status.phase)),
      command == nullptr ? "" : fmt::format("{}/{} {}", status.command, task.commands.size(), command->key()),
      status.error_message.empty() ? status.waiting_for : status.error_message};
}

// What a dry run is read for.
std::string rehearsal_of(const std::string& group, const operations::RuntimeTask& task) {
  std::string text;
  if (!task.status.would_evict.empty())
    text += render_paragraph("  evict: ", join(task.status.would_evict, ", "));
  for (const auto& each : task.status.results) {
    if (!each.result.argv.empty()) text += render_paragraph("  run:   ", to_text(to_json(each.result.argv)));
  }
  return text.empty() ? "" : fmt::format("\n{} on {}\n{}", group, task.node, text);
}

}  // namespace

Result<> run_operation_status(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const auto view = TRY(OperationView::read(*cluster, context.argument(0)));
  const auto& operation = view.operation;
  json::array groups;
  std::vector<Row> rows;
  std::string rehearsal;
  for (const auto& entry : operations::workflow_of(operation)) {
    const auto group =
        std::ranges::find(view.groups, entry.name, [](const auto& each) { return each.object.entry; });
    const bool made = group != view.groups.end();
    const std::string phase(model::name_of(made ? group->object.run.phase : operations::RunPhase::Pending));
    const std::string summary = made ? summary_in(group->object.status) : "";
    rows.push_back({entry.name, "", phase, "", summary});
    json::array tasks;
    for (const auto& task : made ? std::span(group->tasks) : std::span<const operations::RuntimeTask>()) {
      tasks.push_back(task_json(task));
      rows.push_back(task_row(entry.name, task));
      if (operation.dry_run()) rehearsal += rehearsal_of(entry.name, task);
    }
    groups.push_back(json::object{
        {"name", entry.name}, {"phase", phase}, {"message", summary}, {"tasks", std::move(tasks)}});
  }
  const std::string summary = summary_in(operation.status);
  const json::object result{{"name", operation.name},
                            {"executionMode", model::name_of(operation.mode)},
                            {"phase", model::name_of(operation.run.phase)},
                            {"message", summary},
                            {"groups", std::move(groups)}};
  if (!context.present(result, false, "")) return {};
  context.write(
      render_paragraph(fmt::format("Operation {} ({}) {}: ", operation.name, model::name_of(operation.mode),
                                   model::name_of(operation.run.phase)),
                       summary.empty() ? "the operator has not answered yet" : summary));
  context.write("\n" + render_table({"GROUP", "NODE", "PHASE", "COMMAND", "DETAIL"}, rows) + rehearsal);
  return {};
}

}  // namespace refit::cli
