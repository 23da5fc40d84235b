// An Operation's commands that share a pod.

#include "model/command_pod.hpp"
#include "operations_fixture.hpp"

namespace refit::scenarios {
namespace {

class SharedPods : public OperationScenario {
 protected:
  SharedPods() {
    nodes("a");
    world.observe([this](const sim::Change& change) {
      if (!change.kind->is(kube::pods) || change.before) return;
      if (const auto pod = model::CommandPod::from_json(change.after.view())) {
        pods += fmt::format("[{}", pod->command);
        for (auto next = pod->command + 1; next <= pod->command + std::ssize(pod->then); ++next)
          pods += fmt::format(" {}", next);
        pods += "]";
      }
    });
  }

  void commands(Text list, Text more = "") {
    custom(
        fmt::format(
            "{{metadata: {{name: g}}, spec: {{nodeSelector: {{}}, template: {{spec: {{commands: [{}]}}}}}}}}",
            list),
        more);
  }
  void start_three() {
    custom(group("g", "one two three"));
    run_to_command("a:one");
  }
  // "COMMAND/ATTEMPT OUTCOME, ..."
  [[nodiscard]] std::string results() const {
    const auto its = task("a");
    std::vector<std::string> all;
    for (const JsonView each : its["status"]["results"].array())
      all.push_back(fmt::format("{}/{} {}", each["command"].integer(), each["attempt"].integer(),
                                each["outcome"].text()));
    return join(all, ", ");
  }

  std::string pods;  // The commands of each that was made.
};

TEST_F(SharedPods, TheStatusAdvancesCommandByCommand) {
  start_three();
  EXPECT_EQ(results(), "");
  run_to_command("a:two");
  EXPECT_EQ(results(), "1/1 Succeeded");
  EXPECT_EQ(task("a")["status"]["currentCommand"].integer(), 2);
  settle();
  EXPECT_EQ(results(), "1/1 Succeeded, 2/1 Succeeded, 3/1 Succeeded");
  EXPECT_EQ(pods + " " + ran + " " + phase(), "[1 2 3] a:one a:two a:three Succeeded");
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(SharedPods, APodEndsAtARebootAtACommandWithNoPodAndAtFive) {
  commands(
      R"({exec: {command: [a]}}, {exec: {command: [b]}}, {reboot: {}}, {exec: {command: [c]}}, {wait: {seconds: 1}},
              {exec: {command: [d]}}, {exec: {command: [e]}}, {exec: {command: [f]}}, {exec: {command: [g]}},
              {exec: {command: [h]}}, {exec: {command: [i]}})");
  settle();
  EXPECT_EQ(pods + " " + phase(), "[1 2][3][3][4][6 7 8 9 10][11] Succeeded");
}

TEST_F(SharedPods, ARestartAndAnImageBeginAPodAndAnAwaitedEffectEndsOne) {
  constexpr Text version = "v1.34.3";
  commands(fmt::format(
      R"({0}, {{upgradeKubeadm: {{kubernetesVersion: {1}, binaries: {{image: bins, path: /bin}}}}}}, {0}, {0}, {0},
                          {{restartControlPlane: {{}}}}, {0},
                          {{upgradeKubeletAndKubectl: {{kubernetesVersion: {1}, binaries: {{command: [get]}}}}}}, {0})",
      "{exec: {command: [x]}}", version));
  settle();
  EXPECT_EQ(pods + " " + phase(), "[1][2 3 4][5][6 7][8][9] Succeeded") << ready();
}

TEST_F(SharedPods, AControlledOperationHasAPodForEachCommand) {
  custom(group("g", "one two"), "executionMode: Controlled");
  settle();
  answer("a", "approvedCommand: 2");
  settle();
  EXPECT_EQ(pods + " " + phase(), "[1][2] Succeeded");
}

TEST_F(SharedPods, SoHasAnAgentThatRunsNoVisits) {
  settings.agent_protocol = "stages";
  restart();
  custom(group("g", "one two"));
  settle();
  EXPECT_EQ(pods + " " + phase(), "[1][2] Succeeded");
}

TEST_F(SharedPods, AFailureStopsTheRestAndKeepsThePodAndARetryGoesOnFromThere) {
  exits["a:two"] = 3;
  start_three();
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:one a:two Failed");
  EXPECT_EQ(step_pod().phase(), "Failed");
  exits.clear();
  answer("a", "recoveryMode: RetryFailedCommand");
  settle();
  EXPECT_EQ(results(), "1/1 Succeeded, 2/1 ExecutionError, 2/2 Succeeded, 3/1 Succeeded");
  EXPECT_EQ(pods + " " + ran, "[1 2 3][2 3] a:one a:two a:two a:three");
}

TEST_F(SharedPods, ASkippedCommandsImageIsNotLaidToTheNext) {
  behave("binaries", "", [](sim::Fate& fate) { fate.exit_code = 1; });
  commands("{preflight: {binaries: {image: bins, path: /bin}}}, {exec: {command: [two]}}");
  settle();
  answer("a", "recoveryMode: SkipFailedCommand");
  settle();
  EXPECT_EQ(results(), "1/1 ExecutionError, 2/1 Succeeded");
  EXPECT_EQ(pods, "[1 2][2]");
}

TEST_F(SharedPods, EachCommandsTimeBeginsWithItsTurn) {
  commands(
      "{exec: {command: [one]}}, {exec: {command: [two]}, timeoutSeconds: 30}, {exec: {command: [three]}, "
      "timeoutSeconds: 5}");
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    fate.duration = launch.name() == "command" ? 10min : 20s;
  });
  world.run_for(15min);
  EXPECT_EQ(results(), "1/1 Succeeded, 2/1 Succeeded, 3/1 Timeout");
}

TEST_F(SharedPods, EveryResultFitsItsShareOfTheTerminationMessages) {
  custom(group("g", "a b c d e"));
  world.behave([](const sim::Launch&, sim::Fate& fate) { fate.message = std::string(3000, '"') + "end"; });
  settle();
  EXPECT_EQ(pods + " " + phase(), "[1 2 3 4 5] Succeeded");
  const auto its = task("a");
  for (const JsonView each : its["status"]["results"].array())
    EXPECT_THAT(each["output"].string(), testing::EndsWith("\"end"));
}

TEST_F(SharedPods, APauseOrASwitchToControlledKeepsTheNextFromBeginning) {
  for (const Text change : {"paused: true", "executionMode: Controlled"}) {
    SCOPED_TRACE(change);
    ran = pods = "";
    start_three();
    world.patch(sim::operations, "job", fmt::format("spec: {{{}}}", change));
    settle();
    EXPECT_EQ(ran + " " + phase() + " " + results(), "a:one Paused 1/1 Succeeded");
    EXPECT_TRUE(step_pods().empty());
    world.patch(sim::operations, "job", "spec: {paused: false, executionMode: Auto}");
    settle();
    EXPECT_EQ(pods + " " + ran, "[1 2 3][2 3] a:one a:two a:three");
    world.remove(sim::operations, "job");
    settle();
  }
}

TEST_F(SharedPods, SoDoesAPolicysPause) {
  custom(group("g", "one two", "disruption: None"));
  run_to_command("a:one");
  policy("paused: true");
  settle();
  EXPECT_EQ(ran, "a:one");
}

TEST_F(SharedPods, CommandsThatBeganBeforeAPauseWasHeardAreReported) {
  start_three();
  stop();
  world.patch(sim::operations, "job", "spec: {paused: true}");
  run_to_command("a:two");
  restart();
  settle();
  EXPECT_EQ(ran + " " + results(), "a:one a:two 1/1 Succeeded, 2/1 Succeeded");
}

TEST_F(SharedPods, AnOperationThatIsDeletedInItsLastCommandLeavesNoCordon) {
  start_three();
  run_to_command("a:three");
  world.remove(sim::operations, "job");
  settle();
  EXPECT_EQ(cordoned(), "");
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(SharedPods, AnUncordonClosesThePodThoughTheCordonCannotBePutBack) {
  start_three();
  connection->inject([](const kube::Request& request) {
    return request.method != kube::Method::Get && request.path.contains("/nodes/") ? sim::Fault::refuse(403)
                                                                                   : sim::Fault();
  });
  patch_node("a", "spec: {unschedulable: false}");
  world.run_for(5min);
  EXPECT_EQ(ran, "a:one");
  connection->inject({});
  settle();
  EXPECT_EQ(pods + " " + ran, "[1 2 3][2 3] a:one a:two a:three");
}

TEST_F(SharedPods, AHoldThatIsErasedClosesThePod) {
  start_three();
  annotate("a", model::own::hold, std::nullopt);
  settle();
  EXPECT_EQ(pods + " " + ran, "[1 2 3][2 3] a:one a:two a:three");
}

TEST_F(SharedPods, APodThatArrivesIsGoneBeforeTheNextCommand) {
  start_three();
  connection->lag_watches(6s);  // Until it is ready, its budget does not guard it.
  guarded_pod("db", "a");
  settle();
  EXPECT_EQ(ran, "a:one");
  free_pod("db");
  settle();
  EXPECT_EQ(ran, "a:one a:two a:three");
}

TEST_F(SharedPods, ARebootInterruptsOneCommandAndBeginsNoOther) {
  start_three();
  run_to_command("a:two");
  world.kubelets().reboot("a");
  settle();
  EXPECT_EQ(ran + " " + results(), "a:one a:two 1/1 Succeeded, 2/1 Interrupted");
}

TEST_F(SharedPods, NoCommandRunsTwiceWheneverThePodIsDeleted) {
  for (Duration delay = 0s; delay < 65s; delay += 6500ms) {
    SCOPED_TRACE(delay.count());
    ran = "";
    custom(group("g", "one two three"));
    const auto first = step_pod();
    world.run_for(delay);
    if (world.get(kube::pods, first.key())) world.remove(kube::pods, first.key());
    settle();
    EXPECT_EQ(ran + " " + phase(), "a:one a:two a:three Succeeded");
    world.remove(sim::operations, "job");
    settle();
  }
}

TEST_F(SharedPods, AContainerThatCannotStartGetsAPodOfItsOwn) {
  behave("command-2", "", [](sim::Fate& fate) { fate.pull_error = "not found"; });
  start_three();
  settle();
  EXPECT_EQ(pods + " " + results(), "[1 2 3][2 3] 1/1 Succeeded, 2/1 Succeeded, 3/1 Succeeded");
}

class RebootingOperation : public OperationScenario {};

TEST_F(RebootingOperation, IsNamedByASkyhookThatWaitsForIt) {
  nodes("a");
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (sim::CommandAgent::request_of(launch)) fate.duration.reset();
  });
  custom(group("g", "reboot", "disruption: Cordon"));
  world.run_for(1min);
  skyhook("packages: {aa: {}}");
  world.run_for(1min);
  EXPECT_THAT(condition("Blocked"), HasSubstr("an Operation reboots the node"));
}

}  // namespace
}  // namespace refit::scenarios
