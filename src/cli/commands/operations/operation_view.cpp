#include "cli/commands/operations/operation_view.hpp"

#include <algorithm>

#include "engine/kind.hpp"
#include "kinds/operations/workflow.hpp"

namespace refit::cli {

kube::Query parts_of(const kube::Resource& resource, std::string_view operation) {
  return {resource, "", fmt::format("{}={}", model::own::operation, operation)};
}

Result<std::vector<operations::RuntimeTaskGroup>> groups_of(Cluster& cluster,
                                                            const operations::Operation& operation) {
  const auto objects =
      TRY(about("listing runtimetaskgroups",
                cluster.list(parts_of(engine::resource_of<operations::RuntimeTaskGroup>, operation.name))));
  std::vector<operations::RuntimeTaskGroup> listed;
  listed.reserve(objects.size());
  for (const JsonView object : objects) listed.push_back(operations::RuntimeTaskGroup::from_json(object));
  std::vector<operations::RuntimeTaskGroup> groups;
  for (const auto& entry : operations::workflow_of(operation)) {
    std::ranges::copy_if(listed, std::back_inserter(groups), [&](const auto& group) {
      return group.owner.uid == operation.uid && group.entry == entry.name;
    });
  }
  return groups;
}

Result<OperationView> OperationView::read(Cluster& cluster, std::string_view name) {
  const auto stored =
      TRY(about(fmt::format(R"(cannot read Operation "{}")", name),
                cluster.call(kube::get(engine::resource_of<operations::Operation>.path("", name)))));
  OperationView view{operations::Operation::from_json(stored)};
  auto groups = TRY(groups_of(cluster, view.operation));
  for (auto& group : groups) view.groups.push_back({std::move(group)});
  const auto tasks = TRY(about("listing runtimetasks",
                               cluster.list(parts_of(engine::resource_of<operations::RuntimeTask>, name))));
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
  if (found.empty() && !node.empty()) return no_task_on(operation.name, node);
  return found;
}

std::unexpected<Error> no_task_on(std::string_view operation, std::string_view node) {
  return fail(ErrorKind::NotFound, R"(Operation "{}" has no task on node "{}")", operation, node);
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
