#include "model/command_pod.hpp"

#include <algorithm>

#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::model {
namespace {

CommandRun run_in(JsonView pod, CommandLabel label) {
  const auto status = pod["status"];
  CommandRun run{std::move(label)};
  for (const JsonView each : pod["spec"]["initContainers"].array())
    run.containers.push_back(StepContainer::from_json(each, status["initContainerStatuses"]));
  // A webhook may have injected containers of its own.
  const auto name = run.container();
  JsonView agent;
  for (const JsonView each : pod["spec"]["containers"].array()) {
    if (each["name"].text() == name) agent = each;
  }
  const auto& exit =
      run.containers.emplace_back(StepContainer::from_json(agent, status["containerStatuses"])).exit;
  if (auto answer = host::CommandResult::parse(exit ? exit->message : "")) run.result = std::move(*answer);
  return run;
}

}  // namespace

CommandLabel CommandLabel::parse(std::string_view text) {
  const auto document = parse_json(text).value_or(nullptr);
  const JsonView value(document);
  return {value["operation"].string(), value["task"].string(),   value["command"].integer(),
          value["attempt"].integer(),  value["ask"].integer(),   value["action"].string(),
          value["last"].boolean(),     value["bootID"].string(), value["then"].strings(),
          value["kind"].string()};
}

std::string CommandLabel::text() const {
  json::object value{{"operation", owner_uid}, {"task", task_uid}, {"command", command},
                     {"attempt", attempt},     {"ask", ask},       {"action", action},
                     {"last", last},           {"bootID", boot_id}};
  put(value, "then", to_json(then));
  put(value, "kind", json::string(owner_kind));
  return to_text(value);
}

CommandLabel CommandLabel::next() const {
  CommandLabel label = *this;
  ++label.command;
  label.attempt = 1;
  label.ask = 0;
  label.action = then.front();
  label.then.erase(label.then.begin());
  return label;
}

std::string CommandLabel::container() const {
  return follows_another() ? fmt::format("{}-{}", host::verb, command) : std::string(host::verb);
}

std::optional<CommandPod> CommandPod::from_json(JsonView pod) {
  const auto annotations = pod["metadata"]["annotations"];
  if (!annotations[own::command]) return std::nullopt;
  // Anyone may annotate a pod of their own, with any length of list.
  auto label = CommandLabel::parse(annotations[own::command].text());
  if (label.then.size() >= host::most_containers) label.then.clear();
  std::vector<CommandRun> runs{run_in(pod, std::move(label))};
  while (!runs.back().then.empty()) runs.push_back(run_in(pod, runs.back().next()));

  const auto has_ended = [](const CommandRun& each) { return each.containers.back().exit.has_value(); };
  const auto has_started = [&](const CommandRun& each) {
    return each.containers.back().running || has_ended(each);
  };
  const auto turn = std::find_if_not(runs.begin(), runs.end() - 1, std::mem_fn(&CommandRun::succeeded));
  return CommandPod{*turn,
                    {runs.begin(), turn},
                    failure_of_pod(pod["status"]),
                    static_cast<bool>(annotations[own::visit_closed]),
                    std::ranges::any_of(runs, has_ended) && !std::ranges::all_of(runs, has_started)};
}

std::vector<const CommandRun*> CommandPod::reached() const {
  std::vector<const CommandRun*> runs;
  runs.reserve(earlier.size() + 1);
  for (const auto& run : earlier) runs.push_back(&run);
  runs.push_back(this);
  return runs;
}

const CommandRun* CommandPod::find(std::int64_t index, std::int64_t attempt_number) const {
  const auto runs = reached();
  const auto found = std::ranges::find_if(
      runs, [&](const CommandRun* run) { return run->command == index && run->attempt == attempt_number; });
  return found == runs.end() ? nullptr : *found;
}

bool CommandPod::is_halted() const {
  return std::ranges::any_of(reached(), [](const CommandRun* run) {
    const auto& exit = run->containers.back().exit;
    return exit && (exit->code != 0 || !run->succeeded());
  });
}

}  // namespace refit::model
