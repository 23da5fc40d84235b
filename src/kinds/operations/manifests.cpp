#include "kinds/operations/manifests.hpp"

#include "base/text.hpp"
#include "base/visit.hpp"
#include "kinds/operations/sharing.hpp"

namespace refit::operations {
namespace {

constexpr std::string_view binaries_volume = "binaries";

// `owner_uid` goes only into the hash, and keeps a new owner of an old name clear of the old one's objects.
std::string name_under(std::string_view owner_uid, std::initializer_list<std::string_view> parts) {
  constexpr std::size_t most_readable = 200;
  const auto whole = join(parts, "-");
  auto name = lower_case(whole.substr(0, most_readable));
  std::ranges::replace_if(name, [](char each) { return each == '.' || each == '_'; }, '-');
  return name + "-" + model::short_digest(std::string(owner_uid) + whole).substr(0, 8);
}

template <typename Kind, typename Owner>
planner::PutObject owned_by(const Owner& owner, const std::string& name, const StringMap& labels,
                            json::object spec) {
  json::array owners;
  owners.push_back(json::object{{"apiVersion", model::own::api_version},
                                {"kind", Owner::kind},
                                {"name", owner.name},
                                {"uid", owner.uid},
                                {"controller", true}});
  json::object manifest{
      {"apiVersion", model::own::api_version},
      {"kind", Kind::kind},
      {"metadata",
       json::object{{"name", name}, {"labels", to_json(labels)}, {"ownerReferences", std::move(owners)}}},
      {"spec", std::move(spec)}};
  return {Kind::plural, std::move(manifest)};
}

// The kubelet expands $(NAME) in an argument, and reads $$ as one $.
std::string unexpanded(std::string_view argument) { return join(split(argument, '$'), "$$"); }

// The image may hold nothing but the binaries, so the agent is brought in to copy them out.
void add_binaries(const model::Settings& settings, const host::Binaries& binaries, steps::StepSpec& spec) {
  const std::string target(host::binaries_mount);
  spec.init_containers = {
      steps::agent_container("agent", settings.agent_image, {"copy", target}),
      steps::agent_container("binaries", binaries.image, {"copy", target, unexpanded(binaries.path)})};
  spec.init_containers.back().command = {fmt::format("{}/{}", target, host::agent_copy)};
  for (auto* each : {&spec.init_containers.front(), &spec.init_containers.back(), &spec.containers.front()})
    each->mounts.push_back(json::object{{"name", binaries_volume}, {"mountPath", target}});
  spec.volumes.push_back(json::object{{"name", binaries_volume}, {"emptyDir", json::object()}});
}

// Has each container wait for the one before it.
void take_turns(const RuntimeTask& task, steps::StepSpec& spec) {
  visit::Part part{.visit = model::short_digest(task.uid),
                   .task = std::string(host::verb),
                   .message_bytes = visit::pod_message_bytes /
                                    (std::ssize(spec.init_containers) + std::ssize(spec.containers))};
  for (auto& container : spec.containers) {
    part.name = container.name;
    container.args.insert(container.args.end() - 1, part.text());
    part.after = {container.name};
  }
  steps::add_visit_volumes(spec);
}

StringMap labels_of(std::string_view operation, std::string_view entry) {
  return {{std::string(model::own::operation), std::string(operation)},
          {std::string(model::own::task_group), std::string(entry)}};
}

}  // namespace

planner::PutObject render_group(const Operation& operation, const PlannedGroup& entry) {
  return owned_by<RuntimeTaskGroup>(operation, name_under(operation.uid, {operation.name, entry.name}),
                                    labels_of(operation.name, entry.name), entry.spec.to_json());
}

planner::PutObject render_task(const RuntimeTaskGroup& group, const std::string& node) {
  return owned_by<RuntimeTask>(group, name_under(group.uid, {group.owner.name, group.entry, node}),
                               labels_of(group.owner.name, group.entry),
                               {{"nodeName", node},
                                {"nodeUID", group.members.at(node)},
                                {"commands", commands_to_json(group.spec.commands)}});
}

steps::StepSpec command_step(const planner::NodePass& pass, const Operation& operation,
                             const RuntimeTask& task, std::int64_t ask) {
  const auto commands = commands_of_pod(pass, operation, task, ask);
  const auto& status = task.status;
  const model::CommandLabel label{.owner_uid = operation.uid,
                                  .task_uid = task.uid,
                                  .ask = ask,
                                  .last = &commands.back() == &task.commands.back()};
  auto spec = steps::command_pod(pass, label, commands, status, operation.dry_run());
  spec.name = name_under(
      task.uid, {operation.name, task.node, fmt::format("{}-{}-{}", status.command, status.attempt, ask)});
  spec.labels = labels_of(operation.name, model::value_of(task.labels, model::own::task_group));
  if (commands.front().takes_an_image())
    add_binaries(pass.cluster.settings, *commands.front().binaries(), spec);
  if (commands.size() > 1) take_turns(task, spec);
  return spec;
}

planner::PatchObject task_status_patch(const RuntimeTask& task, const TaskStatus& status) {
  const auto commands = std::ssize(task.commands);
  const auto next = status.to_json(task.generation, commands);
  auto changes = make_merge_patch(task.status.to_json(task.generation, commands), next);
  // What is stored may lack a default that both of these have.
  for (const auto& member : next) {
    if (!member.value().is_array()) changes[member.key()] = member.value();
  }
  return planner::status_patch(task, std::move(changes));
}

}  // namespace refit::operations
