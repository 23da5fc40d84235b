#pragma once

#include "base/text.hpp"
#include "model/node.hpp"
#include "scenario.hpp"
#include "sim/command_agent.hpp"

namespace refit::scenarios {

class OperationScenario : public Scenario {
 protected:
  explicit OperationScenario(Text protocol = "visits") {
    settings.agent_protocol = protocol;
    restart();
    world.behave([this](const sim::Launch& launch, sim::Fate& fate) {
      apply_quirks(launch, fate);
      const auto request = sim::CommandAgent::request_of(launch);
      if (!request || sim::CommandAgent::is_of_another_boot(*request, world.node(launch.node()))) return;
      const auto* exec = request->command.as<host::Exec>();
      const auto run =
          fmt::format("{}:{}", launch.node(), exec ? exec->command.front() : request->command.key());
      ran += (ran.empty() ? "" : " ") + run;
      if (exits.contains(run)) fate.exit_code = exits[run];
      fate.duration = 20s;
    });
  }

  void operation(Text spec, Text name = "job") {
    world.apply(fmt::format(
        "{{apiVersion: refit.dev/v1alpha1, kind: Operation, metadata: {{name: {}}}, spec: {{{}}}}}", name,
        spec));
  }

  // For every node. Each word of `programs` is a command.
  static std::string group(Text name, Text programs, Text more = "") {
    std::string commands;
    for (const Text word : split(programs, ' '))
      commands += word == "reboot" ? "{reboot: {}}," : fmt::format("{{exec: {{command: [{}]}}}},", word);
    return fmt::format(
        "{{metadata: {{name: {}}}, spec: {{nodeSelector: {{}}, template: {{spec: {{commands: [{}]}}}}, "
        "{}}}}}",
        name, commands, more);
  }

  void custom(Text groups, Text more = "") {
    operation(fmt::format("custom: {{workflow: [{}]}}, {}", groups, more));
  }

  // Its latest.
  [[nodiscard]] sim::Object task(Text node) const {
    sim::Object found;
    for (const auto& each : world.list(sim::runtime_tasks)) {
      if (each["spec"]["nodeName"].text() == node && (!found || found["status"]["completionTime"]))
        found = each;
    }
    return found;
  }
  void answer(Text node, Text spec) {
    world.patch(sim::runtime_tasks, task(node).key(), fmt::format("spec: {{{}}}", spec));
  }

  [[nodiscard]] std::string phase(Text name = "job") const {
    return world.get(sim::operations, name)["status"]["phase"].string();
  }
  [[nodiscard]] std::string ready(Text name = "job") const {
    return condition(sim::operations, name, "Ready");
  }
  [[nodiscard]] std::string counts() const {
    const auto first = world.list(sim::task_groups).at(0);
    std::vector<std::string> parts;
    for (const Text kind : {"running", "succeeded", "failed", "invalid", "departed"}) {
      if (const auto count = first["status"][fmt::format("{}Nodes", kind)].integer(); count > 0)
        parts.push_back(fmt::format("{} {}", count, kind));
    }
    return join(parts, ", ");
  }
  void run_to_command(Text run) {
    EXPECT_TRUE(world.run_until([&] { return ran.contains(run); }, 1h)) << ran;
    world.run_for(2s);
  }

  std::string ran;                   // NODE:COMMAND for each real run, in order.
  std::map<std::string, int> exits;  // By the same.
};

}  // namespace refit::scenarios
