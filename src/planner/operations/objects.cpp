#include "planner/operations/objects.hpp"

#include "base/text.hpp"

namespace refit::operations {
namespace {

constexpr std::string_view root_volume = "root";
constexpr std::string_view root_path = "/root";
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
planner::CreateObject owned_by(const Owner& owner, std::string name, const StringMap& labels,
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
  return {Kind::plural, std::move(name), std::move(manifest)};
}

json::object mount(std::string_view volume, std::string_view path) {
  return {{"name", volume}, {"mountPath", path}};
}

// It requests nothing, so that it fits on a full node. Without limits it would get those of the packages.
json::object container_of(std::string_view name, const std::string& image, const host::Argv& arguments) {
  return {{"name", name},
          {"image", image},
          {"args", to_json(arguments)},
          {"securityContext", json::object{{"runAsUser", 0}}},
          {"terminationMessagePolicy", "FallbackToLogsOnError"},
          {"resources", json::object{{"requests", json::object{{"cpu", "0"}, {"memory", "0"}}},
                                     {"limits", json::object{{"cpu", "2"}, {"memory", "2Gi"}}}}},
          {"volumeMounts", json::array()}};
}

// The kubelet expands $(NAME) in an argument, and reads $$ as one $.
std::string unexpanded(std::string_view argument) { return join(split(argument, '$'), "$$"); }

// The image may hold nothing but the binaries, so the agent is brought in to copy them out.
void add_binaries(const model::Settings& settings, const host::Binaries& binaries, json::object& spec,
                  json::object& agent) {
  const std::string target(host::binaries_mount);
  auto first = container_of("agent", settings.agent_image, {"copy", target});
  auto second = container_of("binaries", binaries.image, {"copy", target, unexpanded(binaries.path)});
  second["command"] = to_json(host::Argv{fmt::format("{}/{}", target, host::agent_copy)});
  for (auto* each : {&first, &second, &agent})
    each->at("volumeMounts").as_array().push_back(mount(binaries_volume, target));
  spec.at("volumes").as_array().push_back(
      json::object{{"name", binaries_volume}, {"emptyDir", json::object()}});
  spec["initContainers"] = json::array{std::move(first), std::move(second)};
}

json::object command_pod_spec(const model::Settings& settings, const std::string& node,
                              const host::CommandRequest& request) {
  auto agent = container_of(model::CommandPod::container, settings.agent_image,
                            {"command", std::string(root_path), request.encode()});
  object_at(agent, {"securityContext"})["privileged"] = true;
  auto root = mount(root_volume, root_path);
  root["mountPropagation"] = "HostToContainer";
  agent.at("volumeMounts").as_array().push_back(std::move(root));

  // Deleting the pod does not cut its command short.
  const auto grace = request.timeout_seconds + 2 * host::kill_delay.count();
  json::object spec{{"nodeName", node},
                    {"restartPolicy", "Never"},
                    {"hostPID", true},
                    {"hostNetwork", true},
                    {"automountServiceAccountToken", false},
                    {"enableServiceLinks", false},
                    {"terminationGracePeriodSeconds", grace}};
  spec["tolerations"].emplace_array().push_back(json::object{{"operator", "Exists"}});
  spec["volumes"].emplace_array().push_back(
      json::object{{"name", root_volume}, {"hostPath", json::object{{"path", "/"}}}});
  if (!settings.image_pull_secret.empty())
    spec["imagePullSecrets"].emplace_array().push_back(json::object{{"name", settings.image_pull_secret}});
  if (const auto* binaries = request.command.binaries(); binaries != nullptr && !binaries->image.empty())
    add_binaries(settings, *binaries, spec, agent);
  spec["containers"].emplace_array().push_back(std::move(agent));
  return spec;
}

StringMap labels_of(std::string_view operation, std::string_view entry) {
  return {{std::string(model::own::operation), std::string(operation)},
          {std::string(model::own::task_group), std::string(entry)}};
}

}  // namespace

planner::CreateObject render_group(const model::Operation& operation, const model::PlannedGroup& entry) {
  return owned_by<model::RuntimeTaskGroup>(operation, name_under(operation.uid, {operation.name, entry.name}),
                                           labels_of(operation.name, entry.name), entry.spec.to_json());
}

planner::CreateObject render_task(const model::RuntimeTaskGroup& group, const std::string& node) {
  return owned_by<model::RuntimeTask>(group, name_under(group.uid, {group.owner.name, group.entry, node}),
                                      labels_of(group.owner.name, group.entry),
                                      {{"nodeName", node},
                                       {"nodeUID", group.members.at(node)},
                                       {"commands", model::commands_to_json(group.spec.commands)}});
}

// It has no owner reference: the garbage collector would take it before the gate had seen how it ended.
planner::CreatePod render_command_pod(const planner::NodePass& pass, const model::Operation& operation,
                                      const model::RuntimeTask& task, std::int64_t ask) {
  const auto& command = *task.command_in_hand();
  const auto& status = task.status;
  // Any boot since a reboot's first attempt counts as that reboot. Other commands are ordered anew by each
  // pod.
  const auto& boot_id = command.as<host::Reboot>() != nullptr ? status.boot_id : pass.stored.boot_id;
  const host::CommandRequest request{
      task.uid, status.command, status.attempt, command.timeout().count(), operation.dry_run(),
      command,  boot_id};
  const model::CommandLabel label{operation.uid,
                                  task.uid,
                                  status.command,
                                  status.attempt,
                                  ask,
                                  std::string(command.key()),
                                  status.command == std::ssize(task.commands),
                                  pass.stored.boot_id};
  auto name = name_under(
      task.uid, {operation.name, task.node, fmt::format("{}-{}-{}", status.command, status.attempt, ask)});
  const auto labels = labels_of(operation.name, model::value_of(task.labels, model::own::task_group));
  json::object manifest{
      {"apiVersion", "v1"},
      {"kind", "Pod"},
      {"metadata", json::object{{"name", name},
                                {"namespace", pass.cluster.settings.ns},
                                {"labels", to_json(labels)},
                                {"annotations", json::object{{model::own::command, label.text()}}}}},
      {"spec", command_pod_spec(pass.cluster.settings, task.node, request)}};
  return {std::move(name), std::move(manifest)};
}

planner::PatchObject task_status_patch(const model::RuntimeTask& task, const model::TaskStatus& status) {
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
