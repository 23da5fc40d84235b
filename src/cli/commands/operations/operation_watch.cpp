#include "cli/commands/operations/operation_watch.hpp"

#include <algorithm>

#include "base/sets.hpp"
#include "cli/commands/operations/operation_view.hpp"

namespace refit::cli {

OperationWatch::OperationWatch(Context& context, Cluster& cluster, const std::string& name)
    : cluster_(cluster),
      name_(name),
      operations_(cluster, {.resource = engine::resource_of<operations::Operation>,
                            .field_selector = "metadata.name=" + name}),
      task_feed_(cluster, parts_of(engine::resource_of<operations::RuntimeTask>, name)),
      pods_(cluster, parts_of(kube::pods, name)),
      outputs_(context, cluster) {}

// In this order, so that each list has all that the one before it tells of.
Result<> OperationWatch::look() {
  TRY(about(fmt::format(R"(cannot read Operation "{}")", name_), look_at_operation()));
  TRY(look_at_tasks());
  TRY(look_at_groups());
  return look_at_pods();
}

void OperationWatch::start_over() {
  for (Feed* feed : {&operations_, &task_feed_, &pods_}) feed->start_over();
}

const std::string& OperationWatch::group_of(const operations::RuntimeTask& task) const {
  return groups_.at(task.owner.uid)->entry;
}

Result<> OperationWatch::look_at_operation() {
  const auto news = TRY(operations_.news());
  if (news.is_list || !news.changes.empty()) operation_ = {};
  for (const auto& [uid, change] : news.changes) {
    if (!change.deleted) operation_ = operations::Operation::from_json(change.object);
  }
  if (operation_.uid.empty()) return fail(ErrorKind::NotFound, "it is not found");
  return {};
}

Result<> OperationWatch::look_at_tasks() {
  const auto news = TRY(task_feed_.news());
  if (news.is_list) {
    tasks_.clear();
    active_.clear();
    changed_.clear();
  }
  for (const auto& [uid, change] : news.changes) {
    if (change.deleted) {
      tasks_.erase(uid);
    } else {
      tasks_[uid] = operations::RuntimeTask::from_json(change.object);
    }
    set_membership(active_, uid, !change.deleted && tasks_.at(uid).active());
    set_membership(changed_, uid, !change.deleted);
  }
  return {};
}

// Groups are not watched, as each carries the names of all its nodes.
Result<> OperationWatch::look_at_groups() {
  const auto is_known = [&](const std::string& uid) { return groups_.contains(tasks_.at(uid).owner.uid); };
  if (std::ranges::all_of(changed_, is_known)) return {};
  const auto groups = TRY(groups_of(cluster_, operation_));
  for (std::size_t place = 0; place < groups.size(); ++place)
    groups_[groups[place].uid] = Group{place, groups[place].entry};
  for (const auto& uid : changed_) groups_.try_emplace(tasks_.at(uid).owner.uid);
  return {};
}

Result<> OperationWatch::look_at_pods() {
  if (!outputs_.sees_pods()) return {};
  const auto listed = pods_.news();
  if (!listed) return outputs_.do_without_pods(listed.error());
  if (listed->is_list) outputs_.forget_pods();
  for (const auto& [uid, change] : listed->changes) note_pod(change.object, change.deleted);
  if (listed->is_list) return {};
  // If the watch of pods is behind that of tasks, an answer would be cut to the end that the task keeps.
  for (const auto* task : in_order(changed_)) {
    if (!outputs_.lacks_last_pod(*task)) continue;
    auto query = parts_of(kube::pods, name_);
    query.field_selector = "spec.nodeName=" + task->node;
    const auto pods = TRY(about("listing pods", cluster_.list(std::move(query))));
    for (const JsonView pod : pods) note_pod(pod, false);
  }
  return {};
}

void OperationWatch::note_pod(JsonView object, bool deleted) {
  const auto pod = model::Pod::from_json(object);
  if (!pod.command) return;
  outputs_.note(pod, deleted);
  if (tasks_.contains(pod.command->task_uid)) changed_.insert(pod.command->task_uid);
}

OperationWatch::Tasks OperationWatch::in_order(const Uids& uids) const {
  Tasks tasks;
  for (const auto& uid : uids) {
    if (const auto& task = tasks_.at(uid); groups_.at(task.owner.uid)) tasks.push_back(&task);
  }
  std::ranges::sort(
      tasks, {}, [&](const auto* task) { return std::tie(groups_.at(task->owner.uid)->place, task->node); });
  return tasks;
}

}  // namespace refit::cli
