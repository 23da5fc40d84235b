#include "cli/commands/operations/operation_view.hpp"

#include <algorithm>

#include "engine/kind.hpp"
#include "kinds/operations/workflow.hpp"

namespace refit::cli {

Result<std::vector<json::value>> parts_of(Cluster& cluster, const kube::Resource& resource,
                                          const operations::Operation& operation) {
  return about(fmt::format("listing {}", resource.plural),
               cluster.list({resource, "", fmt::format("{}={}", model::own::operation, operation.name)}));
}

Result<OperationView> OperationView::read(Cluster& cluster, std::string_view name) {
  const auto stored =
      TRY(about(fmt::format(R"(cannot read Operation "{}")", name),
                cluster.call(kube::get(engine::resource_of<operations::Operation>.path("", name)))));
  OperationView view{operations::Operation::from_json(stored)};
  std::vector<operations::RuntimeTaskGroup> groups;
  for (const JsonView object :
       TRY(parts_of(cluster, engine::resource_of<operations::RuntimeTaskGroup>, view.operation)))
    groups.push_back(operations::RuntimeTaskGroup::from_json(object));
  for (const auto& entry : operations::workflow_of(view.operation)) {
    for (const auto& group : groups) {
      if (group.owner.uid == view.operation.uid && group.entry == entry.name) view.groups.push_back({group});
    }
  }
  const auto tasks = TRY(parts_of(cluster, engine::resource_of<operations::RuntimeTask>, view.operation));
  for (const JsonView object : tasks) {
    auto task = operations::RuntimeTask::from_json(object);
    const auto owner =
        std::ranges::find(view.groups, task.owner.uid, [](const Group& each) { return each.object.uid; });
    if (owner != view.groups.end()) owner->tasks.push_back(std::move(task));
  }
  for (Group& group : view.groups) std::ranges::sort(group.tasks, {}, &operations::RuntimeTask::node);
  return view;
}

Result<std::vector<const operations::RuntimeTask*>> OperationView::tasks_on(std::string_view node) const {
  std::vector<const operations::RuntimeTask*> found;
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
