#include "fixtures.hpp"
#include "model/hold.hpp"
#include "scenario.hpp"
#include "sim/command_agent.hpp"

namespace refit::scenarios {
namespace {

class Policies : public Scenario {
 protected:
  JsonView policy_status() { return world.get(sim::maintenance_policies, "fleet")["status"]; }
  std::string policy_readiness() { return condition(sim::maintenance_policies, "fleet", "Ready"); }
  void run_until_time(Text time) { world.run_for(parse_time(time).value() - world.now()); }

  std::string waiting() {
    settle();
    return condition("WaitingForGate");
  }
};

TEST_F(Policies, OneBudgetCoversAllSkyhooks) {
  for (const Text pool : {"x", "y", "z"}) {
    nodes(fmt::format("{0}1 {0}2", pool), {.labels = {{"pool", std::string(pool)}}});
  }
  policy("maxUnavailable: 2");
  for (const Text pool : {"x", "y", "z"}) {
    rebooting(fmt::format("nodeSelectors: {{matchLabels: {{pool: '{}'}}}}", pool),
              fmt::format("pool-{}", pool));
  }
  settle();
  EXPECT_EQ(reboots(), "1 1 1 1 1 1");
  EXPECT_EQ(most_cordoned, 2);
}

TEST_F(Policies, NodesThatOthersTookOutUseTheBudgetAndCostNothingMore) {
  nodes("a b c d");
  world.cordon("c");
  world.kubelets().set_ready("d", false);
  policy("maxUnavailable: 50%");
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr("a, b: MaintenancePolicy fleet allows 2 unavailable, and 2 are (c, d)"));
  EXPECT_EQ(reboots(), "0 0 1 0");
  world.uncordon("c");
  settle();
  EXPECT_EQ(reboots(), "1 1 1 0");
}

TEST_F(Policies, ZeroGrantsNothingButLetsWorkWithoutAHoldRun) {
  nodes("a");
  world.cordon("a");
  policy("maxUnavailable: 0");
  skyhook("priority: 1, packages: {aa: {}}", "first");
  rebooting();
  EXPECT_EQ(waiting(), "True BudgetUsed: a: MaintenancePolicy fleet has maxUnavailable 0");
  EXPECT_EQ(story("a"), "aa:apply aa:config");
}

TEST_F(Policies, EveryPolicyThatSelectsANodeMustAllowIt) {
  nodes("a", {.labels = {{"pool", "db"}}});
  nodes("b");
  policy("maxUnavailable: 2");
  policy("nodeSelector: {matchLabels: {pool: db}}, maxUnavailable: 0", "db");
  rebooting();
  settle();
  EXPECT_EQ(reboots(), "0 1");
  world.remove(sim::maintenance_policies, "db");
  settle();
  EXPECT_EQ(reboots(), "1 1");
}

TEST_F(Policies, OneDomainIsFinishedBeforeTheNext) {
  nodes("a c e", {.labels = {{"zone", "east"}}});
  nodes("b d", {.labels = {{"zone", "west"}}});
  policy("maxUnavailable: 2, topology: {key: zone}");
  rebooting();
  EXPECT_FALSE(world.run_until(
      [&] {
        return cordoned().find_first_of("ace") != Text::npos && cordoned().find_first_of("bd") != Text::npos;
      },
      10min));
  EXPECT_EQ(cordon_order, "a c e b d");
}

TEST_F(Policies, HoldsStartOnlyInsideAWindowAndStartedOnesFinish) {
  nodes("a b");
  policy("windows: [{days: [Fri], start: '03:00', end: '03:01', timeZone: Europe/Berlin}]");
  rebooting(one_at_a_time);
  EXPECT_EQ(waiting(),
            "True OutsideWindow: a, b: MaintenancePolicy fleet is outside its windows; it next opens at "
            "2026-01-02T02:00:00Z");
  run_until_time("2026-01-02T01:59:59Z");
  EXPECT_EQ(story("a"), "");
  EXPECT_THAT(
      waiting(),
      HasSubstr("b: MaintenancePolicy fleet is outside its windows; it next opens at 2026-01-09T02:00:00Z"));
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Policies, JoiningAHoldIsAStartAsFarAsWindowsGo) {
  nodes("a");
  policy("windows: [{start: '00:00', end: '00:01'}]");
  rebooting();
  rebooting("", "later");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Policies, ABlackoutOverridesAnOpenWindow) {
  nodes("a");
  policy("blackouts: [{from: '2026-01-01T00:00:00Z', until: '2026-01-01T05:00:00Z', reason: sales week}]");
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr("Blackout: a: MaintenancePolicy fleet is in a blackout (sales week); it "
                                   "next opens at 2026-01-01T05:00:00Z"));
  run_until_time("2026-01-01T05:05:00Z");
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Policies, AnUnknownZoneClosesItsWindowAndIsReported) {
  nodes("a");
  policy("windows: [{start: '00:00', end: '00:00', timeZone: Europe/Atlantis}]");
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr(R"("Europe/Atlantis" is unknown)"));
  EXPECT_THAT(policy_readiness(), StartsWith("False UnknownTimeZone"));
}

TEST_F(Policies, OneThatCannotBeUnderstoodGrantsNothingAndSaysWhy) {
  nodes("a");
  policy("maxUnavailable: few");
  rebooting();
  EXPECT_THAT(waiting(),
              HasSubstr("InvalidPolicy: a: MaintenancePolicy fleet is invalid: spec.maxUnavailable"));
  EXPECT_THAT(policy_readiness(), StartsWith("False InvalidSpec"));
  EXPECT_EQ(story("a"), "");
}

TEST_F(Policies, ANodeThatServesNothingYetIsNeitherDelayedNorCounted) {
  nodes("a b");
  patch_node("b", "spec: {taints: [{key: skyhook.nvidia.com, value: runtime-required, effect: NoSchedule}]}");
  policy("maxUnavailable: 0");
  rebooting("runtimeRequired: true");
  run_to("b", "demo:interrupt");
  EXPECT_EQ(policy_status()["unavailable"].integer(-1), 0);
  settle();
  EXPECT_EQ(reboots(), "0 1");
}

TEST_F(Policies, StatusAndMetricsCountWhatIsHeldAndWhatWaits) {
  nodes("a b c");
  pod("web", "a");
  fail("demo-apply");
  policy("maxUnavailable: 1, windows: [{start: '00:00', end: '04:00'}]");
  rebooting();
  settle();
  const auto status = policy_status();
  EXPECT_EQ(
      fmt::format("{} {} {} {} {}", status["selected"].integer(), status["unavailable"].integer(),
                  status["held"].integer(), status["windowOpen"].boolean(), status["nextChange"].text()),
      "3 1 1 true 2026-01-01T04:00:00Z");
  EXPECT_EQ(gauge("refit_nodes", "held"), 1);
  EXPECT_EQ(gauge("refit_nodes", "in_service"), 2);
  mend_and_retry();
  world.run_for(15min);
  EXPECT_EQ(metrics().histograms.at(0).count, 1);
  EXPECT_EQ(metrics().histograms.at(1).count, 3);

  run_until_time("2026-01-01T04:00:05Z");
  EXPECT_FALSE(policy_status()["windowOpen"].boolean(true));
  edit("packages: {demo: {version: 2.0.0}}");
  settle();
  EXPECT_EQ(policy_status()["waiting"].integer(), 3);
  EXPECT_EQ(policy_status()["waitingNodes"].items().at(0)["reason"].text(), "OutsideWindow");
  EXPECT_EQ(gauge("refit_gate_waiting_nodes", "OutsideWindow"), 3);
}

TEST_F(Policies, APolicysProtectedPodsAreWaitedFor) {
  nodes("a");
  pod("job", "a");
  policy("drain: {waitForPods: {matchLabels: {app: job}}}");
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr("ProtectedPods: a: the drain waits for pod default/job"));
  EXPECT_EQ(story("a"), "cordon");
}

TEST_F(Policies, AnOverdueDrainIsReportedAndKeepsTrying) {
  nodes("a");
  guarded_pod("db", "a");
  policy("drain: {timeout: 1m}");
  rebooting();
  EXPECT_THAT(waiting(), StartsWith("True DrainOverdue"));
  EXPECT_EQ(occurrences(events("DrainOverdue"), "Warning"), 1);
  free_pod("db");
  settle();
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Policies, GivingUpFreesTheSlotAndTheNodeIsTriedAfterTheOthers) {
  nodes("a b c");
  for (const Text node : {"b", "c"}) guarded_pod(fmt::format("db-{}", node), node);
  guarded_pod("job", "a");
  policy("drain: {timeout: 10m, onTimeout: GiveUp}");
  rebooting(one_at_a_time);
  run_to("a", "cordon");
  for (const Text name : {"db-b", "db-c"}) free_pod(name);
  run_to("a", "uncordon");
  world.run_for(9min);
  EXPECT_EQ(cordon_order, "a b c");
  EXPECT_THAT(condition("WaitingForGate"), StartsWith("True DrainGivenUp"));
  free_pod("job");
  world.run_for(5min);
  EXPECT_EQ(cordon_order, "a b c a");
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(Policies, ADisturbedNodeIsNeverGivenUp) {
  nodes("a");
  policy("drain: {waitForPods: {matchLabels: {app: job}}, timeout: 1m, onTimeout: GiveUp}");
  rebooting();
  run_to("a", "demo:apply");
  pod("job", "a");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:apply");
}

using Release = Policies;

TEST_F(Release, WaitsUntilTheNodeIsReadyAgain) {
  nodes("a b");
  skyhook("interruptionBudget: {count: 1}, packages: {aa: {interrupt: {type: noop}}}");
  run_to("a", "aa:post-interrupt");
  world.kubelets().set_ready("a", false);
  EXPECT_THAT(waiting(), HasSubstr("a: the node is not Ready"));
  EXPECT_EQ(cordoned(), "a");
  world.kubelets().set_ready("a", true);
  settle();
  EXPECT_EQ(cordon_order + ";" + cordoned(), "a b;");
}

TEST_F(Release, WaitsForDaemonSetsAndWarnsAfterTenMinutes) {
  nodes("a b");
  sim::add_daemon_set(world, {.name = "cni", .ns = "kube-system"});
  policy("maxUnavailable: 1, release: {waitForDaemonSets: [kube-system/cni]}");
  behave("app", "a", [](sim::Fate& fate) { fate.ready_after = 15min; });
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr("a: DaemonSet kube-system/cni has pod"));
  EXPECT_EQ(events("DaemonSetsNotReady"), "");
  world.run_for(10min);
  EXPECT_THAT(events("DaemonSetsNotReady"), StartsWith("Warning"));
  EXPECT_EQ(cordoned(), "a");
  world.run_for(10min);
  EXPECT_EQ(cordon_order + ";" + cordoned(), "a b;");
}

TEST_F(Release, ASkyhooksOwnMissingDaemonSetBlocksAndARepairCanJoin) {
  nodes("a");
  rebooting();
  world.patch(rollouts, "demo", "metadata: {annotations: {refit.dev/wait-for-daemonsets: default/cni}}");
  EXPECT_THAT(waiting(), HasSubstr("DaemonSet default/cni does not exist"));
  forget_stories();
  rebooting("", "repair");
  settle();
  sim::add_daemon_set(world, {.name = "cni"});
  settle();
  EXPECT_EQ(story("a"), "repair:apply repair:config repair:interrupt reboot repair:post-interrupt uncordon");
}

TEST_F(Release, EachRebootOfAHoldIsFollowedByItsDaemonSetPods) {
  nodes("a");
  sim::add_daemon_set(world, {.name = "cni"});
  world.run_for(10s);
  policy("release: {waitForDaemonSets: [default/cni]}");
  rebooting();
  rebooting("", "more");
  const auto boot_on_record = [&] {
    return model::Hold::readable(
               {{std::string(model::own::hold), std::string(world.node("a").annotation(model::own::hold))}})
        .value()
        .boot_id;
  };
  run_to("a", "cordon");
  const auto first = boot_on_record();
  ASSERT_TRUE(world.run_until([&] { return reboots() == "2"; }, 1h));
  EXPECT_EQ(cordon_order, "a");
  EXPECT_NE(boot_on_record(), first);
}

TEST_F(Release, AMisspeltDaemonSetStopsBlockingOnceItIsCorrected) {
  nodes("a");
  rebooting();
  world.patch(rollouts, "demo", "metadata: {annotations: {refit.dev/wait-for-daemonsets: default/cin}}");
  EXPECT_THAT(waiting(), HasSubstr("DaemonSet default/cin does not exist"));
  world.patch(rollouts, "demo", "metadata: {annotations: {refit.dev/wait-for-daemonsets: null}}");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Release, AHoldThatDisturbsNothingDoesNotCutASoakShort) {
  nodes("a b");
  policy("maxUnavailable: 1, release: {soak: 10m}");
  rebooting();
  run_to("a", "uncordon");
  guarded_pod("db", "a");
  node_hold("repair", "nodeName: a");
  world.run_for(1min);
  world.remove(sim::node_holds, "repair");
  world.run_for(8min);
  EXPECT_EQ(cordon_order, "a a");
  world.run_for(2min);
  EXPECT_EQ(cordon_order, "a a b");
}

TEST_F(Release, TheShareStaysTakenUntilWorkloadsAreBack) {
  nodes("a b");
  workload({.name = "web", .replicas = 2});
  behave("app", "", [](sim::Fate& fate) { fate.ready_after = 1h; });
  policy("maxUnavailable: 1, release: {waitForWorkloads: true}");
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr("a: default/web has fewer than 2 pods ready"));
  EXPECT_EQ(cordon_order + ";" + cordoned(), "a;");
  world.patch(kube::replica_sets, "default/web", "spec: {replicas: 0}");
  settle();
  EXPECT_EQ(cordon_order, "a b");
}

TEST_F(Release, TheLongestSoakAppliesAndSurvivesARestart) {
  nodes("a b");
  policy("maxUnavailable: 1, release: {soak: 1m}");
  policy("release: {soak: 10m}", "careful");
  rebooting();
  run_to("a", "uncordon");
  world.run_for(5min);
  restart();
  world.run_for(295s);
  EXPECT_EQ(cordon_order, "a");
  world.run_for(20s);
  EXPECT_EQ(cordon_order, "a b");
}

using Pulling = Policies;

TEST_F(Pulling, AnUnprivilegedPodFetchesTheImagesBeforeTheCordon) {
  nodes("a");
  policy("");
  rebooting();
  ASSERT_TRUE(world.run_until([&] { return !step_pods().empty(); }));
  const auto puller = step_pods().at(0);
  EXPECT_EQ(cordoned(), "");
  EXPECT_TRUE(puller.labels().contains("refit.dev/pull"));
  EXPECT_THAT(puller.text(), HasSubstr("example.com/demo:1.0.0"));
  EXPECT_THAT(
      puller.text(),
      Not(testing::ContainsRegex(R"("privileged":true|hostPath|hostPID|"skyhook.nvidia.com/[a-z]*":)")));
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(Pulling, AMisspeltImageCordonsNothingUnlessPullingIsTurnedOff) {
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.image().contains("typo")) fate.pull_error = "no such repository";
  });
  nodes("a b");
  policy("");
  skyhook(
      "interruptionBudget: {count: 1}, packages: {demo: {image: example.com/typo, interrupt: {type: "
      "reboot}}}");
  world.run_for(5min);
  EXPECT_EQ(cordon_order, "");
  EXPECT_THAT(condition("ImagePullFailed"), HasSubstr("example.com/typo:1.0.0"));
  edit("packages: {demo: {image: example.com/demo}}");
  settle();
  EXPECT_EQ(reboots(), "1 1");

  policy("pullImagesFirst: false");
  edit("packages: {demo: {image: example.com/typo, version: 2.0.0}}");
  settle();
  EXPECT_EQ(cordoned(), "a");
}

class Fit : public Policies {
 protected:
  // The pod on node a needs four CPUs, and node b has one.
  void roll_out(Text fit_check) {
    nodes("a");
    workload({.name = "big",
              .pod_spec = mapping("containers: [{name: app, image: app, resources: {requests: {cpu: '4'}}}]")
                              .as_object()});
    nodes("b");
    world.patch(kube::nodes, "b", "status: {allocatable: {cpu: '1'}}", sim::Part::Status);
    policy(fmt::format("maxUnavailable: 1, drain: {{fitCheck: {}}}", fit_check));
    rebooting();
    world.run_for(10min);
  }
};

TEST_F(Fit, RequireLeavesANodeAloneUntilItsPodsHaveRoom) {
  roll_out("Require");
  EXPECT_EQ(cordon_order, "b");
  EXPECT_THAT(condition("WaitingForGate"), StartsWith("True DoesNotFit: a: pod default/big"));
  EXPECT_EQ(occurrences(events("DoesNotFit"), "Warning"), 1);
  nodes("c");
  world.run_for(10min);
  EXPECT_EQ(reboots(), "1 1 1");
}

TEST_F(Fit, RequireAppliesToWorkThatJoinsACordon) {
  roll_out("Require");
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (sim::CommandAgent::request_of(launch)) fate.duration = 5min;
  });
  world.apply(R"({apiVersion: refit.dev/v1alpha1, kind: Operation, metadata: {name: look}, spec: {
      custom: {workflow: [{metadata: {name: all}, spec: {disruption: Cordon,
          nodeSelector: {matchLabels: {kubernetes.io/hostname: a}},
          template: {spec: {commands: [{exec: {command: [look]}}]}}}}]}}})");
  world.run_for(20min);
  EXPECT_EQ(story("a"), "cordon uncordon");
}

TEST_F(Fit, WarnDrainsSuchANodeLast) {
  roll_out("Warn");
  EXPECT_EQ(cordon_order, "b a");
  EXPECT_THAT(events("DoesNotFit"), HasSubstr("Node a: pod default/big"));
}

TEST_F(Fit, IgnoreDoesNotLook) {
  roll_out("Ignore");
  EXPECT_EQ(reboots(), "1 1");
  EXPECT_EQ(events("DoesNotFit"), "");
}

}  // namespace
}  // namespace refit::scenarios
