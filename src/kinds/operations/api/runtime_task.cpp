#include "kinds/operations/api/runtime_task.hpp"

#include "model/sparse.hpp"

namespace refit::operations {
namespace {

TaskResult task_result_from_json(JsonView value) {
  return {value["command"].integer(), value["attempt"].integer(),
          host::CommandResult::from_json(value).value_or(host::CommandResult{}), value["skipped"].boolean()};
}

json::object task_result_to_json(const TaskResult& result) {
  json::object value = result.result.to_json();
  value["command"] = result.command;
  value["attempt"] = result.attempt;
  model::put(value, "skipped", result.skipped);
  return value;
}

}  // namespace

TaskStatus TaskStatus::from_json(JsonView status) {
  TaskStatus task{RunStatus::from_json(status)};
  task.command = status["completedCommands"].integer() + 1;
  task.attempt = status["attempt"].integer(1);
  task.attempt_began = parse_time(status["attemptStartTime"].text());
  task.boot_id = status["bootID"].string();
  task.recovered_generation = status["recoveredGeneration"].integer();
  task.waiting_reason = status["waitingReason"].string();
  task.waiting_for = status["waitingFor"].string();
  for (const JsonView each : status["results"].array()) task.results.push_back(task_result_from_json(each));
  task.would_evict = status["wouldEvict"].strings();
  return task;
}

json::object TaskStatus::to_json(std::int64_t generation, std::int64_t commands) const {
  json::object status = RunStatus::to_json(generation);
  const auto shown = std::min(command, commands);
  status["completedCommands"] = command - 1;
  status["currentCommand"] = shown;
  status["commandProgress"] = fmt::format("{}/{}", shown, commands);
  status["attempt"] = attempt;
  model::put_time(status, "attemptStartTime", attempt_began);
  model::put(status, "bootID", json::string(boot_id));
  model::put(status, "recoveredGeneration", recovered_generation);
  model::put(status, "waitingReason", json::string(waiting_reason));
  model::put(status, "waitingFor", json::string(waiting_for));
  json::array list;
  for (const auto& each : results) list.push_back(task_result_to_json(each));
  model::put(status, "results", std::move(list));
  model::put(status, "wouldEvict", refit::to_json(would_evict));
  return status;
}

RuntimeTask RuntimeTask::from_json(JsonView object) {
  const auto spec = object["spec"];
  return {model::Meta::from_json(object),
          model::OwnerReference::from_json(object),
          spec["nodeName"].string(),
          spec["nodeUID"].string(),
          commands_from_json(spec["commands"]).value_or(std::vector<host::Command>()),
          model::parse_enum<RecoveryMode>(spec["recoveryMode"].text()),
          spec["approvedCommand"].integer(),
          TaskStatus::from_json(object["status"])};
}

const host::Command* RuntimeTask::command_in_hand() const {
  return status.command >= 1 && status.command <= std::ssize(commands) ? &commands[status.command - 1]
                                                                       : nullptr;
}

// Going on without either would take the next control-plane node down beside a broken one.
bool RuntimeTask::may_skip() const {
  const auto* command = command_in_hand();
  return command != nullptr && command->as<host::KubeadmUpgradeApply>() == nullptr &&
         command->as<host::WaitControlPlane>() == nullptr;
}

bool RuntimeTask::recovering() const {
  return recovery && !status.error_reason.empty() && generation > status.recovered_generation &&
         (recovery == RecoveryMode::Retry || may_skip());
}

}  // namespace refit::operations
