#include "cli/operation_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/resources.hpp"
#include "planner/operations/workflow.hpp"

namespace refit::cli {

Result<std::vector<json::value>> parts_of(Cluster& cluster, const kube::Resource& resource,
                                          const model::Operation& operation) {
  return about(fmt::format("listing {}", resource.plural),
               cluster.list({resource, "", fmt::format("{}={}", model::own::operation, operation.name)}));
}

Result<OperationView> OperationView::read(Cluster& cluster, std::string_view name) {
  const auto stored = TRY(about(fmt::format(R"(cannot read Operation "{}")", name),
                                cluster.call(kube::get(engine::operation_objects.path("", name)))));
  OperationView view{model::Operation::from_json(stored)};
  std::vector<model::RuntimeTaskGroup> groups;
  for (const JsonView object : TRY(parts_of(cluster, engine::task_groups, view.operation)))
    groups.push_back(model::RuntimeTaskGroup::from_json(object));
  for (const auto& entry : operations::workflow_of(view.operation)) {
    for (const auto& group : groups) {
      if (group.owner.uid == view.operation.uid && group.entry == entry.name) view.groups.push_back({group});
    }
  }
  const auto tasks = TRY(parts_of(cluster, engine::runtime_tasks, view.operation));
  for (const JsonView object : tasks) {
    auto task = model::RuntimeTask::from_json(object);
    const auto owner =
        std::ranges::find(view.groups, task.owner.uid, [](const Group& each) { return each.object.uid; });
    if (owner != view.groups.end()) owner->tasks.push_back(std::move(task));
  }
  for (Group& group : view.groups) std::ranges::sort(group.tasks, {}, &model::RuntimeTask::node);
  return view;
}

Result<std::vector<const model::RuntimeTask*>> OperationView::tasks_on(std::string_view node) const {
  std::vector<const model::RuntimeTask*> found;
  for (const Group& group : groups) {
    for (const auto& task : group.tasks) {
      if (node.empty() || task.node == node) found.push_back(&task);
    }
  }
  if (found.empty() && !node.empty())
    return fail(ErrorKind::NotFound, R"(Operation "{}" has no task on node "{}")", operation.name, node);
  return found;
}

std::string ending_of(const host::CommandResult& result) {
  using enum host::Outcome;
  const bool exited = result.outcome == Succeeded || result.outcome == ExecutionError;
  if (exited && result.exit_code && (*result.exit_code == 0) == (result.outcome == Succeeded))
    return fmt::format("exit {}", *result.exit_code);
  std::string text(host::name_of(result.outcome));
  if (!result.message.empty()) text += ": " + result.message;
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace refit::cli
