#include "cli/operation_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/resources.hpp"
#include "planner/operations/workflow.hpp"

namespace refit::cli {
namespace {

constexpr std::size_t longest_line = 64UZ * 1024;

Result<std::vector<json::value>> parts_of(Cluster& cluster, const kube::Resource& resource,
                                          const model::Operation& operation) {
  return about(fmt::format("listing {}", resource.plural),
               cluster.list({resource, "", fmt::format("{}={}", model::own::operation, operation.name)}));
}

}  // namespace

Result<OperationView> OperationView::read(Cluster& cluster, std::string_view name) {
  const auto stored = TRY(about(fmt::format(R"(cannot read Operation "{}")", name),
                                cluster.call(kube::get(engine::operation_objects.path("", name)))));
  OperationView view{model::Operation::from_json(stored)};
  const auto groups = TRY(parts_of(cluster, engine::task_groups, view.operation));
  for (const auto& entry : operations::workflow_of(view.operation)) {
    for (const JsonView object : groups) {
      auto group = model::RuntimeTaskGroup::from_json(object);
      if (group.owner.uid == view.operation.uid && group.entry == entry.name)
        view.groups.push_back({std::move(group)});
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

Result<CommandOutputs> CommandOutputs::find(Cluster& cluster, const model::Operation& operation) {
  CommandOutputs outputs(cluster);
  auto listed = parts_of(cluster, kube::pods, operation);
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

void CommandOutputs::read(const model::RuntimeTask& task, const model::TaskResult& attempt, bool follow,
                          const Lines& take) const {
  std::string held;
  bool any = false;
  if (const auto found = pods_.find({task.uid, attempt.command, attempt.attempt}); found != pods_.end()) {
    const auto path =
        fmt::format("{}?container={}{}", kube::pods.path(found->second.ns, found->second.name, "log"),
                    model::CommandPod::container, follow ? "&follow=true" : "");
    std::ignore =
        cluster_->stream_all({{.path = path, .timeout = {}}}, [&](std::size_t, std::string_view data) {
          any = true;
          held += data;
          if (held.size() > longest_line && !held.contains('\n')) held += '\n';
          const std::size_t size = held.rfind('\n') + 1;
          take(std::string_view(held).substr(0, size));
          held.erase(0, size);
        });
  }
  if (!any) held = attempt.result.output;
  if (!held.empty()) take(held.ends_with('\n') ? held : held + '\n');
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

std::string indented(std::string_view lines) {
  std::string text;
  for (const char each : lines) {
    if (text.empty() || text.back() == '\n') text += "  ";
    text += each;
  }
  return text;
}

}  // namespace refit::cli
