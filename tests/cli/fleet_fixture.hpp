#pragma once

#include <filesystem>
#include <fstream>

#include "cli/forecast/manifests.hpp"
#include "engine/engine.hpp"
#include "fixtures.hpp"
#include "kinds/all/kinds.hpp"
#include "plugin_fixture.hpp"

namespace refit::cli {

// Adds Refit's own kinds, the nodes a, b and c in the zones of the same names, and an operator to start.
class FleetPlugin : public Plugin {
 public:
  using Plugin::annotate;
  using Plugin::world;

  FleetPlugin() {
    world.apply(own_definitions());
    for (const char* name : {"a", "b", "c"}) add_machine(name, name);
  }
  ~FleetPlugin() override { std::filesystem::remove(path_); }

  void add_machine(const std::string& name, const std::string& zone) {
    sim::add_node(world, name, {.labels = {{"topology.kubernetes.io/zone", zone}}});
    world.patch(kube::nodes, name, "status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}",
                sim::Part::Status);
  }

  // The pod db on node a has it. The operator must not have started.
  void add_disk_with_standby(std::string_view when, sim::Driver driver) {
    settings.standby_volumes = true;
    world.add_storage(std::move(driver));
    for (const char* node : {"a", "b", "c"}) sim::add_disk_driver(world, node, 8);
    sim::add_disk(world, "db", {{"refit.dev/max-attachments", "2"}});
    add_pod("db", "a", "StatefulSet", "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]");
    world.apply(
        R"({apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {refit.dev/standby: enabled}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: refit-operator, namespace: skyhook,
    labels: {app.kubernetes.io/part-of: refit, app.kubernetes.io/component: operator}},
    spec: {template: {spec: {containers: [{env: [{name: ENABLE_STANDBY_VOLUMES, value: 'true'}]}]}}}})");
    world.apply(own_object("StandbyVolume", "db", fmt::format("claimSelector: {{}}, when: {}", when)));
    world.run_for(10s);
  }

  void operate(Duration duration) {
    if (!engine_) engine_.emplace(operator_link, world.clock(), settings, kinds::all());
    world.run_for(duration);
  }

  void change_demo(std::string_view spec) {
    world.patch(rollouts, "demo", fmt::format("spec: {{{}}}", spec));
  }

  // A Skyhook that reboots, in one interrupt group with "demo".
  void add_fellow(std::string_view name) {
    world.apply(fmt::format(R"({{apiVersion: {0}, kind: {1}, metadata: {{name: {2}}}, spec: {{packages:
        {{{2}: {{version: 1.0.0, image: example.com/{2}, interrupt: {{type: reboot}}}}}}}}}})",
                            api.api_version(), api.kind, name));
    for (const auto member : {name, std::string_view("demo")})
      annotate(member, "refit.dev/interrupt-group", "boot", rollouts);
  }

  static std::string own_object(std::string_view kind, std::string_view name, std::string_view spec) {
    return fmt::format("{{apiVersion: refit.dev/v1alpha1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}",
                       kind, name, spec);
  }
  void set_policy(std::string_view spec) { world.apply(own_object("MaintenancePolicy", "fleet", spec)); }
  void hold(std::string_view node) {
    world.apply(own_object("NodeHold", "repair", fmt::format("nodeName: {}, reason: fan", node)));
  }

  // A running pod labelled app=<name>. Its controller, if it has one, is not in the cluster.
  void add_pod(std::string_view name, std::string_view node, std::string_view owner_kind = "",
               std::string_view spec = "") {
    const auto owners =
        owner_kind.empty()
            ? ""
            : fmt::format("{{apiVersion: apps/v1, kind: {}, name: {}, uid: u-{}, controller: true}}",
                          owner_kind, name, name);
    json::value pod = yaml(fmt::format(
        R"({{apiVersion: v1, kind: Pod, metadata: {{name: {0}, labels: {{app: {0}}}, ownerReferences: [{1}]}},
        spec: {{nodeName: {2}, containers: [{{name: app, image: app}}]}}}})",
        name, owners, node));
    apply_merge_patch(pod, yaml(fmt::format("spec: {{{}}}", spec)));
    world.apply(to_text(pod));
    world.run_for(5s);
  }

  static std::string budget(std::string_view name, std::string_view app, int min_available) {
    return fmt::format(R"({{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {}}},
        spec: {{minAvailable: {}, selector: {{matchLabels: {{app: {}}}}}}}}})",
                       name, min_available, app);
  }
  // A pod "db" on the node, which its budget does not let go.
  void add_guarded_pod(std::string_view node) {
    add_pod("db", node, "StatefulSet");
    world.apply(budget("db", "db", 1));
  }

  // Changes the fate of the containers of step pods, or of those whose names begin so, from now on.
  void make_steps(std::function<void(sim::Fate&)> change, std::string only = "") {
    world.behave(
        [only = std::move(only), change = std::move(change)](const sim::Launch& launch, sim::Fate& fate) {
          if (launch.pod.ns() == "skyhook" && launch.name().starts_with(only)) change(fate);
        });
  }

  // The server refuses the operator's writes whose path holds this text.
  void refuse_writes(std::string text) {
    operator_link.inject([text = std::move(text)](const kube::Request& request) {
      if (request.method == kube::Method::Get || !request.path.contains(text)) return sim::Fault();
      return sim::Fault{.answer =
                            kube::Response{403, R"({"kind": "Status", "message": "the guard says no"})"}};
    });
  }

  // One group, of one command.
  static std::string operation(std::string_view selector,
                               std::string_view command = "exec: {command: [flash]}") {
    return own_object("Operation", "job",
                      fmt::format(R"(custom: {{workflow: [{{metadata: {{name: flash}},
        spec: {{nodeSelector: {{{}}}, template: {{spec: {{commands: [{{{}}}]}}}}}}}}]}})",
                                  selector, command));
  }

  // The path of a file with this text, which the next call overwrites.
  std::string saved(std::string_view text) {
    std::ofstream(path_, std::ios::binary) << text;
    return path_;
  }

  sim::Connection& operator_link = world.connect("operator");
  model::Settings settings;  // The operator's, until it starts.

 private:
  std::string path_ = fmt::format("{}/refit-plan-{}.yaml", testing::TempDir(), getpid());
  std::optional<engine::Engine> engine_;
};

}  // namespace refit::cli
