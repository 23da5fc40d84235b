#include "kinds/operations/api/operation.hpp"

#include "model/choice.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::operations {
namespace {

Result<Upgrade> upgrade_from_json(JsonView value) {
  auto installation = TRY(host::installation_from_json(value));
  auto workers = TRY(about("workerSelector", model::Selector::from_json(value["workerSelector"])));
  return Upgrade{std::move(installation), std::move(workers),
                 std::max<std::int64_t>(1, value["maxParallelWorkers"].integer(1)),
                 host::kubeadm_flags_from_json(value)};
}

Result<> read_workflow(JsonView workflow, Operation& operation) {
  for (const JsonView item : workflow.array()) {
    const auto name = item["metadata"]["name"].string();
    const auto field = fmt::format("spec.custom.workflow[{}]", operation.workflow.size());
    if (name.empty() || !model::is_label_value(name) ||
        std::ranges::count(operation.workflow, name, &PlannedGroup::name) > 0) {
      return invalid("{}.metadata.name: give each group a name of its own, of up to 63 characters", field);
    }
    operation.workflow.push_back({name, TRY(about(field + ".spec", GroupSpec::from_json(item["spec"])))});
  }
  return {};
}

Result<> read_operation_spec(JsonView spec, Operation& operation) {
  operation.mode = TRY(about("spec", model::choice_in(spec, "executionMode", ExecutionMode::Auto)));
  const std::array plans{spec["upgrade"], spec["renewCertificates"], spec["custom"]};
  if (std::ranges::count_if(plans, [](JsonView each) { return static_cast<bool>(each); }) != 1) {
    return invalid("spec: give exactly one of upgrade, renewCertificates and custom");
  }
  const auto& [upgrade, renewal, custom] = plans;
  if (upgrade) operation.upgrade = TRY(about("spec.upgrade", upgrade_from_json(upgrade)));
  if (renewal) operation.renewal = TRY(about("spec.renewCertificates", host::renewal_from_json(renewal)));
  return read_workflow(custom["workflow"], operation);
}

}  // namespace

RunStatus RunStatus::from_json(JsonView status) {
  return {model::parse_enum<RunPhase>(status["phase"].text()).value_or(RunPhase::Pending),
          parse_time(status["startTime"].text()), parse_time(status["completionTime"].text()),
          status["errorReason"].string(), status["errorMessage"].string()};
}

json::object RunStatus::to_json(std::int64_t generation) const {
  json::object status{{"phase", model::name_of(phase)},
                      {"paused", phase == RunPhase::Paused},
                      {"observedGeneration", generation}};
  model::put_time(status, "startTime", start_time);
  model::put_time(status, "completionTime", completion_time);
  model::put(status, "errorReason", json::string(error_reason));
  model::put(status, "errorMessage", json::string(error_message));
  return status;
}

Result<std::vector<host::Command>> commands_from_json(JsonView commands) {
  // Base64 adds a third, and the rest of a request is small.
  constexpr std::size_t max_command_bytes = (host::max_request_bytes / 4 * 3) - 1024;
  std::vector<host::Command> all;
  for (const JsonView item : commands.array()) {
    const auto field = fmt::format("commands[{}]", all.size());
    all.push_back(TRY(about(field, host::Command::from_json(item))));
    if (to_text(item.value()).size() > max_command_bytes)
      return invalid("{}: is longer than {} bytes; put the script on the host", field, max_command_bytes);
  }
  if (all.empty()) return invalid("commands: give at least one");
  return all;
}

json::array commands_to_json(const std::vector<host::Command>& commands) {
  json::array all;
  for (const auto& command : commands) all.push_back(command.to_json());
  return all;
}

Result<GroupSpec> GroupSpec::from_json(JsonView spec) {
  if (!spec["nodeSelector"]) return invalid("nodeSelector: is required; write {{}} for every node");
  GroupSpec group;
  group.node_selector = TRY(about("nodeSelector", model::Selector::from_json(spec["nodeSelector"])));
  group.filter = TRY(model::choice_in(spec, "nodeFilter", NodeFilter::All));
  if (spec["createStrategy"].text() == "Parallel")
    group.most_active = std::max<std::int64_t>(1, spec["maxParallel"].integer(1));
  group.disruption = TRY(model::choice_in(spec, "disruption", Disruption::Drain));
  group.continue_on_failure = spec["continueOnFailure"].boolean();
  group.commands = TRY(about("template.spec", commands_from_json(spec["template"]["spec"]["commands"])));

  const bool held = group.disruption != Disruption::None;
  if (group.continue_on_failure && held) return invalid("continueOnFailure: needs disruption: None");
  const auto reboots = [](const host::Command& each) { return each.as<host::Reboot>() != nullptr; };
  if (!held && std::ranges::any_of(group.commands, reboots))
    return invalid("disruption: a reboot needs Cordon or Drain");
  return group;
}

json::object GroupSpec::to_json() const {
  json::object spec{{"nodeSelector", node_selector.to_json()},
                    {"nodeFilter", model::name_of(filter)},
                    {"createStrategy", most_active > 1 ? "Parallel" : "Serial"},
                    {"maxParallel", most_active},
                    {"disruption", model::name_of(disruption)},
                    {"continueOnFailure", continue_on_failure}};
  object_at(spec, {"template", "spec"})["commands"] = commands_to_json(commands);
  return spec;
}

Operation Operation::from_json(JsonView object) {
  const auto spec = object["spec"];
  const auto stored = object["status"];
  Operation operation{model::Meta::from_json(object)};
  operation.paused = spec["paused"].boolean();
  operation.wait_for_daemon_sets = spec["waitForDaemonSets"].strings();
  if (const auto read = read_operation_spec(spec, operation); !read) operation.problem = read.error().message;
  operation.run = RunStatus::from_json(stored);
  operation.control_plane = stored["controlPlane"].string_map();
  operation.succeeded_groups = stored["succeededGroups"].integer();
  operation.status = stored.object();
  return operation;
}

RuntimeTaskGroup RuntimeTaskGroup::from_json(JsonView object) {
  const auto stored = object["status"];
  return {model::Meta::from_json(object),
          model::OwnerReference::from_json(object),
          object["metadata"]["labels"][model::own::task_group].string(),
          GroupSpec::from_json(object["spec"]).value_or(GroupSpec{}),
          RunStatus::from_json(stored),
          stored["members"].string_map(),
          stored.object()};
}

}  // namespace refit::operations
