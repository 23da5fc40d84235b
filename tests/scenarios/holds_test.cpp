#include "scenario.hpp"

namespace refit::scenarios {
namespace {

using Holds = Scenario;

constexpr Text hold_key = "refit.dev/hold";
const std::string cordon_key = api.cordon("demo");

TEST_F(Holds, ACordonThatWasThereFirstStays) {
  nodes("a");
  world.cordon("a");
  rebooting();
  settle();
  EXPECT_EQ(story("a"), "demo:apply demo:config demo:interrupt reboot demo:post-interrupt");
  EXPECT_EQ(cordoned(), "a");
  EXPECT_EQ(world.node("a").annotation(hold_key), "");
}

TEST_F(Holds, AnUncordonInMidWorkIsUndoneWithAWarningAndTheCordonIsThenRefits) {
  nodes("a");
  world.cordon("a");
  rebooting();
  run_to("a", "demo:apply");
  world.uncordon("a");
  settle();
  EXPECT_EQ(story("a"), "demo:apply cordon demo:config demo:interrupt reboot demo:post-interrupt uncordon");
  EXPECT_THAT(events("Uncordoned"), StartsWith(named("Warning Skyhook/demo: Node a")));
}

TEST_F(Holds, AFailingStepIsStoppedWhilePodsThatCameBackAreThere) {
  nodes("a");
  fail("demo-apply");
  rebooting();
  settle();
  stop();
  world.uncordon("a");
  guarded_pod("db", "a");
  restart();
  settle();
  EXPECT_EQ(cordoned(), "a");
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(Holds, TheCordonAnnotationIsPutBack) {
  nodes("a");
  rebooting();
  run_to("a", "demo:apply");
  annotate("a", cordon_key, {});
  world.run_for(1s);
  EXPECT_EQ(world.node("a").annotation(cordon_key), "true");
}

TEST_F(Holds, ACordonAnnotationWithoutARecordOwnsTheCordonAndUsesTheBudget) {
  stop();
  nodes("a");
  nodes("b", {.annotations = {{std::string(cordon_key), "true"}}, .unschedulable = true});
  rebooting(one_at_a_time);
  restart();
  settle();
  EXPECT_EQ(story("b"), "demo:apply demo:config demo:interrupt reboot demo:post-interrupt uncordon");
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(Holds, ARecordThatCannotBeReadIsLeftAloneAndNamed) {
  nodes("a", {.annotations = {{std::string(hold_key), R"({"version":99})"}}, .unschedulable = true});
  rebooting();
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_THAT(condition("WaitingForGate"), StartsWith("True UnreadableHold: a: annotation refit.dev/hold"));
}

TEST_F(Holds, AutoscalersAreHeldOffAndOnlyRefitsChangesAreUndone) {
  constexpr Text scale_down = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
  constexpr Text disrupt = "karpenter.sh/do-not-disrupt";
  const auto values = [&](Text node) {
    return world.node(node).annotation(scale_down) + "," + world.node(node).annotation(disrupt);
  };
  nodes("a b");
  annotate("b", scale_down, "true");
  annotate("b", disrupt, "false");
  rebooting(all_at_once);
  run_to("b", "demo:apply");
  EXPECT_EQ(values("a") + " " + values("b"), "true,true true,true");
  settle();
  EXPECT_EQ(values("a") + " " + values("b"), ", true,false");
}

TEST_F(Holds, NodeConditionsArePresentOnlyWhileTrue) {
  const auto present = [&] {
    std::string types;
    for (const Text type : {"MaintenanceInProgress", "DrainInProgress", "Drained"}) {
      if (world.node("a").condition(type)) types += fmt::format("{};", type);
    }
    return types;
  };
  nodes("a");
  guarded_pod("db", "a");
  rebooting();
  settle();
  EXPECT_EQ(present(), "MaintenanceInProgress;DrainInProgress;");
  free_pod("db");
  run_to("a", "demo:interrupt");
  EXPECT_EQ(present(), "MaintenanceInProgress;Drained;");
  settle();
  EXPECT_EQ(present(), "");
}

TEST_F(Holds, TwoSkyhooksShareOneDrainAndOneBudget) {
  nodes("a b c");
  workload({.name = "web", .replicas = 3});
  rebooting(one_at_a_time);
  rebooting(one_at_a_time, "later");
  settle();
  EXPECT_EQ(story("a"),
            "cordon evict:web demo:apply demo:config demo:interrupt reboot demo:post-interrupt "
            "later:apply later:config later:interrupt reboot later:post-interrupt uncordon");
  EXPECT_EQ(cordon_order, "a c b");  // By then b has a's pod too.
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(Holds, BudgetsOfSkyhooksThatDoNotWaitForEachOtherDoNotAddUp) {
  nodes("a", {.labels = {{"pool", "gpu"}}});
  nodes("b c");
  rebooting("interruptionBudget: {count: 1}, nodeSelectors: {matchLabels: {pool: gpu}}");
  rebooting(one_at_a_time, "later");
  settle();
  EXPECT_EQ(reboots(), "2 1 1");
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(Holds, ANodeDeselectedBeforeItsPodHasStartedIsReleased) {
  nodes("a", {.labels = {{"pool", "gpu"}}});
  rebooting("nodeSelectors: {matchLabels: {pool: gpu}}");
  ASSERT_TRUE(world.run_until([&] { return !world.pods_on("a").empty(); }));
  world.patch(kube::nodes, "a", "metadata: {labels: {pool: cpu}}");
  settle();
  EXPECT_EQ(cordoned(), "");
  EXPECT_TRUE(world.pods_on("a").empty());
}

TEST_F(Holds, AFailedHolderKeepsTheCordonTheTurnAndItsShare) {
  nodes("a b");
  fail("demo-apply");
  rebooting(one_at_a_time);
  settle();
  rebooting("priority: 1, interruptionBudget: {count: 1}", "first");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:apply");
  EXPECT_EQ(story("b"), "");
  EXPECT_THAT(condition("WaitingForGate", "first"), HasSubstr(named("a: Skyhook/demo has the node")));
}

TEST_F(Holds, APausedOrDisabledHolderLetsGoOfAnUndisturbedNode) {
  nodes("a");
  guarded_pod("db", "a");
  rebooting();
  for (const Text which : {"pause", "disable"}) {
    settle();
    control(which, true);
    settle();
    EXPECT_EQ(story("a"), "cordon uncordon") << which;
    control(which, false);
  }
}

TEST_F(Holds, APausedHolderKeepsADisturbedNodeAndADisabledOneGivesUpTheTurn) {
  nodes("a");
  rebooting();
  run_to("a", "demo:apply");
  control("pause", true);
  rebooting("priority: 1", "first");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:apply");
  control("disable", true);
  control("pause", false);
  settle();
  EXPECT_EQ(story("a"), "first:apply first:config first:interrupt reboot first:post-interrupt");
  control("disable", false);
  settle();
  EXPECT_EQ(story("a"), "demo:config demo:interrupt reboot demo:post-interrupt uncordon");
}

TEST_F(Holds, ADeletedHolderLetsARunningStepFinishAndThenLetsGo) {
  nodes("a");
  slow("demo-apply", 1min);
  rebooting();
  run_to("a", "demo:apply");
  world.remove(rollouts, "demo");
  world.run_for(50s);
  EXPECT_EQ(story("a"), "cordon demo:apply");
  settle();
  EXPECT_EQ(story("a"), "uncordon");
  EXPECT_EQ(entries("a"), "demo|1.0.0 apply/complete");
}

TEST_F(Holds, ADeletedHoldersFailingStepIsStoppedBeforePodsCanReturn) {
  nodes("a");
  fail("demo-apply");
  rebooting();
  settle();
  world.remove(rollouts, "demo");
  run_to("a", "uncordon");
  EXPECT_TRUE(step_pods().empty() || step_pods().at(0).terminating());
}

TEST_F(Holds, APackageRemovedAfterItsRebootWasAskedForKeepsTheCordonUntilTheNodeIsBack) {
  nodes("a");
  slow("interrupt", 30s);
  rebooting();
  run_to("a", "demo:interrupt");
  world.run_for(5s);
  edit("packages: {demo: null}");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:apply demo:config demo:interrupt reboot uncordon");
}

TEST_F(Holds, TheRecordOutlivesASkyhookDeletedWhileItsNodeIsDead) {
  nodes("a");
  rebooting();
  run_to("a", "demo:apply");
  world.kubelets().power_off("a");
  settle();
  world.remove(rollouts, "demo");
  settle();
  EXPECT_FALSE(world.get(rollouts, "demo"));
  EXPECT_EQ(cordoned(), "a");
  world.kubelets().power_on("a");
  settle();
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Holds, ANodeDeselectedInMidDrainIsReleasedAndCleanedUp) {
  nodes("a", {.labels = {{"pool", "gpu"}}});
  guarded_pod("db", "a");
  skyhook("nodeSelectors: {matchLabels: {pool: gpu}}, packages: {aa: {}, bb: {interrupt: {type: reboot}}}");
  settle();
  label("a", "pool", "cpu");
  settle();
  EXPECT_EQ(cordoned(), "");
  EXPECT_EQ(statuses(), "-");
  EXPECT_EQ(entries("a"), "aa|1.0.0 config/complete");
  EXPECT_FALSE(status()["nodeStatus"]["a"] || status()["nodePriority"]["a"] || status()["nodeState"]["a"]);
  for (const auto& map : world.list(kube::config_maps)) EXPECT_THAT(map.key(), HasSubstr("/refit-history-"));
}

TEST_F(Holds, IgnoringADisturbedNodeHandsItsCordonToTheAdminAndFreesItsSlot) {
  nodes("a b");
  fail("demo-apply", "a");
  rebooting(one_at_a_time);
  settle();
  label("a", ignore_key, "true");
  settle();
  EXPECT_EQ(cordoned(), "a");
  EXPECT_THAT(events("CordonLeft"), StartsWith(named("Warning Skyhook/demo: Node a")));
  EXPECT_EQ(story("b"), one_reboot);
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(Holds, IgnoringAnUndisturbedNodeReleasesIt) {
  nodes("a");
  guarded_pod("db", "a");
  rebooting();
  settle();
  label("a", ignore_key, "true");
  settle();
  EXPECT_EQ(story("a"), "cordon uncordon");
}

TEST_F(Holds, ADeletedNodeFreesItsShareAndItsNamesakeStartsAfresh) {
  nodes("a b");
  fail("demo-apply", "a");
  rebooting(one_at_a_time);
  settle();
  world.remove(kube::nodes, "a");
  settle();
  EXPECT_EQ(story("b"), one_reboot);
  mend();
  forget_stories();
  nodes("a");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Holds, SilentAndUnreadyNodesArePassedOverAndNamed) {
  nodes("a b c");
  world.kubelets().power_off("a");
  world.kubelets().set_ready("b", false);
  settle();
  rebooting(one_at_a_time);
  settle();
  EXPECT_EQ(cordon_order, "c");
  EXPECT_THAT(condition("WaitingForGate"),
              HasSubstr("a: the node's kubelet is silent; b: the node is not Ready"));
  edit("additionalTolerations: [{operator: Exists}]");
  settle();
  EXPECT_EQ(story("b"), one_reboot);
  EXPECT_EQ(story("a"), "");
}

class ControlPlane : public Scenario {
 protected:
  void control_plane(Text names) {
    nodes(names, {.labels = {{"node-role.kubernetes.io/control-plane", ""}}});
  }
};

TEST_F(ControlPlane, OneNodeIsHeldAtATimeWithoutAnyBudget) {
  control_plane("a b c");
  rebooting();
  settle();
  EXPECT_EQ(reboots(), "1 1 1");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_EQ(events("ControlPlaneAtRisk"), "");
}

TEST_F(ControlPlane, ASoleNodeIsHeldWithAWarning) {
  control_plane("a");
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_THAT(events("ControlPlaneAtRisk"), StartsWith("Warning"));
}

TEST_F(ControlPlane, WithOneSickOnlyTheSickOneMayBeHeld) {
  control_plane("a b c");
  world.kubelets().set_ready("c", false);
  rebooting();
  settle();
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("a, b: control-plane node c is not Ready"));
  edit("additionalTolerations: [{operator: Exists}]");
  settle();
  EXPECT_EQ(cordon_order, "c a b");
}

TEST_F(ControlPlane, AnUnreadyEtcdPodCountsAsSick) {
  control_plane("a b c");
  for (const Text node : {"a", "b"})
    pod(fmt::format("etcd-{}", node), node,
        "labels: {component: etcd}, annotations: {kubernetes.io/config.mirror: x}");
  behave("etcd", "c", [](sim::Fate& fate) { fate.ready_after = 10min; });
  pod("etcd", "c",
      "namespace: kube-system, labels: {component: etcd}, annotations: {kubernetes.io/config.mirror: x}");
  label("c", ignore_key, "true");
  rebooting();
  settle();
  EXPECT_THAT(condition("WaitingForGate"),
              HasSubstr("kube-system/etcd on control-plane node c is not ready"));
  world.run_for(15min);
  EXPECT_EQ(cordon_order, "a b");
}

TEST_F(ControlPlane, AnEtcdPodThatIsGoingCountsAsSick) {
  control_plane("a c");
  behave("etcd", "c", [](sim::Fate& fate) { fate.stops_after = 1h; });
  pod("etcd", "c",
      "namespace: kube-system, labels: {component: etcd}, annotations: {kubernetes.io/config.mirror: x}",
      "terminationGracePeriodSeconds: 3600");
  world.remove(kube::pods, "kube-system/etcd");
  node_hold("repair", "nodeName: a");
  world.run_for(10min);
  EXPECT_THAT(condition(sim::node_holds, "repair", "Ready"),
              HasSubstr("kube-system/etcd on control-plane node c"));
}

TEST_F(ControlPlane, WorkDoesNotJoinAHoldWhileAnotherNodeIsSick) {
  control_plane("a b c");
  policy("release: {soak: 10m}");
  const Text only_a = "nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}";
  rebooting(only_a);
  run_to("a", "uncordon");
  world.kubelets().set_ready("c", false);
  rebooting(only_a, "more");
  world.run_for(5min);
  EXPECT_EQ(reboots(), "1 0 0");
  world.kubelets().set_ready("c", true);
  world.run_for(4min);
  EXPECT_EQ(reboots(), "2 0 0");
}

}  // namespace
}  // namespace refit::scenarios
