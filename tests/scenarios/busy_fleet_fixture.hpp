#pragma once

#include "operations_fixture.hpp"

namespace refit::scenarios {

inline constexpr Text waits = "waitForPods: {matchLabels: {training: 'true'}}";

// Each kind of work, since all go through the one picker.
enum class Work : std::uint8_t { Skyhook, Operation, DaemonSet };

class BusyFleet : public OperationScenario {
 protected:
  BusyFleet() {
    world.observe([this](const sim::Change& change) {
      if (!change.kind->is(kube::pods) || change.before.ns() != "default" || change.before.terminating() ||
          !change.writer.starts_with("operator") || change.before.controller()["kind"].text() == "DaemonSet")
        return;
      evictions.push_back(fmt::format("{} under {}", change.before.name(), cordoned()));
    });
  }

  // A pod on each of the nodes, called NAME-NODE.
  void job(Text name, Text on, Text mark = "") {
    const auto metadata =
        mark.empty() ? fmt::format("labels: {{training: 'true', jobset.sigs.k8s.io/jobset-uid: {}}}", name)
                     : std::string(mark);
    for (const auto node : split(on, ' '))
      pod(fmt::format("{}-{}", name, node), node, metadata, "restartPolicy: Never");
  }
  void end_job(Text name, Text on) {
    for (const auto node : split(on, ' ')) world.remove(kube::pods, fmt::format("default/{}-{}", name, node));
  }
  void rack(Text name, Text members) { nodes(members, {.labels = {{"clique", std::string(name)}}}); }

  void start(Work work, int budget) {
    if (work == Work::Skyhook) return rebooting(fmt::format("interruptionBudget: {{count: {}}}", budget));
    if (work == Work::Operation)
      return custom(group("g", "reboot", fmt::format("createStrategy: Parallel, maxParallel: {}", budget)));
    sim::add_daemon_set(world, {.name = "driver", .on_delete = true});
    world.run_for(10s);
    world.patch(kube::daemon_sets, "default/driver",
                "spec: {template: {spec: {containers: [{name: app, image: new}]}}}");
    create(sim::daemon_set_rollouts, "DaemonSetRollout", "driver",
           mapping(fmt::format("components: [{{name: driver, namespace: default, daemonSet: driver}}], "
                               "maxParallelUpgrades: {}, drain: {{when: Always}}",
                               budget)));
  }

  // The nodes of which it is true.
  [[nodiscard]] std::string where(const std::function<bool(const sim::Object&)>& test) const {
    std::vector<std::string> names;
    for (const auto& node : world.list(kube::nodes)) {
      if (test(node)) names.push_back(node.key());
    }
    return join(names, " ");
  }
  [[nodiscard]] std::string reserved() const {
    return where([](const sim::Object& node) {
      return node.annotation("refit.dev/hold").contains(R"("reserved":true)");
    });
  }
  [[nodiscard]] std::string held() const {
    return where(
        [](const sim::Object& node) { return static_cast<bool>(node.condition("MaintenanceInProgress")); });
  }
  [[nodiscard]] std::string planned() const {
    return where(
        [](const sim::Object& node) { return static_cast<bool>(node.condition("MaintenancePlanned")); });
  }
  [[nodiscard]] std::string tainted() const {
    return where(
        [](const sim::Object& node) { return to_text(node["spec"].value()).contains("PreferNoSchedule"); });
  }
  [[nodiscard]] std::string marked() const {
    return where([](const sim::Object& node) {
             return node.cordoned() || !node.annotation("refit.dev/hold").empty();
           }) +
           planned() + tainted();
  }

  std::vector<std::string> evictions;  // Each with the nodes that were cordoned at the time.
};

}  // namespace refit::scenarios
