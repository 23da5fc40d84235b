#include "model/command_pod.hpp"

#include "model/names.hpp"

namespace refit::model {

CommandLabel CommandLabel::parse(std::string_view text) {
  const auto document = parse_json(text).value_or(nullptr);
  const JsonView value(document);
  return {value["operation"].string(), value["task"].string(),  value["command"].integer(),
          value["attempt"].integer(),  value["ask"].integer(),  value["action"].string(),
          value["last"].boolean(),     value["bootID"].string()};
}

std::string CommandLabel::text() const {
  return to_text(json::object{{"operation", operation_uid},
                              {"task", task_uid},
                              {"command", command},
                              {"attempt", attempt},
                              {"ask", ask},
                              {"action", action},
                              {"last", last},
                              {"bootID", boot_id}});
}

std::optional<CommandPod> CommandPod::from_json(JsonView pod) {
  const auto label = pod["metadata"]["annotations"][own::command];
  if (!label) return std::nullopt;
  const auto status = pod["status"];
  CommandPod found{CommandLabel::parse(label.text())};
  found.failure = failure_of_pod(status);
  for (const JsonView each : pod["spec"]["initContainers"].array())
    found.containers.push_back(StepContainer::from_json(each, status["initContainerStatuses"]));
  // A webhook may have injected containers of its own.
  JsonView agent;
  for (const JsonView each : pod["spec"]["containers"].array()) {
    if (each["name"].text() == container) agent = each;
  }
  const auto& exit =
      found.containers.emplace_back(StepContainer::from_json(agent, status["containerStatuses"])).exit;
  if (auto answer = host::CommandResult::parse(exit ? exit->message : "")) found.result = std::move(*answer);
  return found;
}

}  // namespace refit::model
