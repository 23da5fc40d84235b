#include "fixtures.hpp"
#include "operations_fixture.hpp"

namespace refit::scenarios {
namespace {

class SafeDefaults : public OperationScenario {
 protected:
  void fleet(int size, Text prefix = "n", const sim::NodeOptions& options = {}) {
    for (int index = 0; index < size; ++index) nodes(fmt::format("{}{:02}", prefix, index), options);
  }

  // Its pod runs on the node until it is stopped.
  void batch_job(Text node, Text spec, Text annotations = "") {
    world.apply(
        fmt::format(R"({{apiVersion: batch/v1, kind: Job, metadata: {{name: train}}, spec: {{template: {{
        metadata: {{labels: {{app: train}}, annotations: {{{}}}}},
        spec: {{restartPolicy: Never, containers: [{{name: train, image: train}}]}}}}, {}}}}})",
                    annotations, spec));
    world.run_for(10s);
    ASSERT_EQ(world.pods_on(node).size(), 1U);
  }

  void expect_a_to_be_passed_over(Text cause) {
    rebooting(one_at_a_time);
    settle();
    EXPECT_EQ(story("a"), "");
    EXPECT_EQ(story("b"), one_reboot);
    EXPECT_THAT(condition("WaitingForGate"), StartsWith("True IrreplaceablePod: a: pod default/"));
    EXPECT_THAT(condition("WaitingForGate"), HasSubstr(cause));
    EXPECT_THAT(condition("WaitingForGate"), HasSubstr("drain.force"));
  }

  void enforce(Text level) {
    world.apply(fmt::format(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: skyhook, labels: {{{}/enforce: {}}}}}}}",
        "pod-security.kubernetes.io", level));
  }

  void set_platform(Text node, Text os, Text architecture) {
    world.patch(
        kube::nodes, node,
        fmt::format("status: {{nodeInfo: {{operatingSystem: {}, architecture: {}}}}}", os, architecture),
        sim::Part::Status);
  }

  static constexpr Text drains = "disruption: Drain";
};

TEST_F(SafeDefaults, WithNoLimitATenthOfTheNodesIsHeldAtOnce) {
  fleet(25);
  rebooting();
  world.run_for(20s);
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("states no limit, so it holds 10% of its nodes"));
  settle();
  EXPECT_EQ(most_cordoned, 2);
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(SafeDefaults, AStatedLimitReplacesTheDefault) {
  fleet(5);
  rebooting(all_at_once);
  settle();
  EXPECT_EQ(most_cordoned, 5);
  forget_stories();
  policy("maxUnavailable: 3");
  rebooting("", "other");
  settle();
  EXPECT_EQ(most_cordoned, 3);
}

TEST_F(SafeDefaults, APolicyLiftsTheDefaultOnlyFromItsOwnNodes) {
  fleet(3, "x");
  fleet(30, "y", {.labels = {{"pool", "big"}}});
  policy("nodeSelector: {matchLabels: {pool: big}}, maxUnavailable: 100%");
  policy("release: {soak: 1s}", "no-limit");
  slow("demo-apply", 5min);
  rebooting();
  world.run_for(1min);
  EXPECT_EQ(occurrences(cordoned(), "x"), 1);
  EXPECT_EQ(occurrences(cordoned(), "y"), 30);
}

TEST_F(SafeDefaults, NewNodesAndWorkWithNoHoldAreNotSlowed) {
  fleet(4, "new",
        {.taints = mapping("t: [{key: skyhook.nvidia.com, value: runtime-required, effect: NoSchedule}]")
                       .at("t")
                       .as_array()});
  rebooting("runtimeRequired: true");
  settle();
  EXPECT_EQ(most_cordoned, 4);
  slow("quiet-apply", 5min);
  skyhook("packages: {quiet: {}}", "quiet");
  world.run_for(1min);
  EXPECT_EQ(step_pods().size(), 4U);
}

TEST_F(SafeDefaults, AMisspeltImageCordonsNothingWithNoPolicy) {
  nodes("a");
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.image().contains("demo")) fate.pull_error = "not found";
  });
  rebooting();
  world.run_for(10min);
  EXPECT_EQ(story("a"), "");
  EXPECT_THAT(condition("ImagePullFailed"), HasSubstr("before the cordon"));
}

TEST_F(SafeDefaults, ANodeWhosePodsFitNowhereGoesLastWithNoPolicy) {
  nodes("a b");
  pod("big", "a", "", "containers: [{name: big, image: app, resources: {requests: {cpu: 5}}}]");
  rebooting(one_at_a_time);
  settle();
  EXPECT_EQ(cordon_order, "b a");
  EXPECT_THAT(events("DoesNotFit"), HasSubstr("default/big"));
}

TEST_F(SafeDefaults, APodThatTheServerWouldRefuseDrainsNothing) {
  nodes("a");
  pod("web", "a");
  enforce("baseline");
  rebooting();
  world.run_for(10min);
  EXPECT_EQ(story("a"), "");
  EXPECT_THAT(condition("WaitingForGate"), StartsWith("True PodRefused"));
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("violates PodSecurity"));
  enforce("privileged");
  settle();
  EXPECT_EQ(reboots(), "1");
}

TEST_F(SafeDefaults, NorDoesAnOperationsPod) {
  nodes("a");
  pod("web", "a");
  enforce("restricted");
  custom(group("all", "flash", drains));
  world.run_for(10min);
  EXPECT_EQ(story("a"), "");
  EXPECT_THAT(ready(), HasSubstr("violates PodSecurity"));
  enforce("privileged");
  settle();
  EXPECT_EQ(phase(), "Succeeded");
}

TEST_F(SafeDefaults, AnotherAgentMayRunOnAnyArchitecture) {
  settings.agent_image = "example.com/agent:1";
  restart();
  nodes("a");
  set_platform("a", "linux", "s390x");
  rebooting();
  settle();
  EXPECT_EQ(reboots(), "1");
}

TEST_F(SafeDefaults, ANodeOfAnotherPlatformIsPassedOver) {
  nodes("a b c");
  set_platform("a", "windows", "amd64");
  set_platform("b", "linux", "s390x");
  set_platform("c", "linux", "arm64");
  rebooting(one_at_a_time);
  custom(group("all", "flash", drains));
  settle();
  EXPECT_EQ(story("a") + story("b"), "");
  EXPECT_EQ(reboots(), "0 0 1");
  EXPECT_EQ(ran, "c:flash");
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("a: the node runs windows"));
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("b: the node is s390x"));
  EXPECT_THAT(ready(), HasSubstr("the node runs windows"));
}

TEST_F(SafeDefaults, APodWithNoControllerKeepsItsNodeInService) {
  nodes("a b");
  pod("notebook", "a", bare);
  expect_a_to_be_passed_over("has no controller");
  world.remove(kube::pods, "default/notebook");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(SafeDefaults, SoDoesAPodWhoseJobWouldFail) {
  nodes("a b");
  batch_job("a", "backoffLimit: 0");
  expect_a_to_be_passed_over("would fail Job train");
}

TEST_F(SafeDefaults, SoDoesAJobsPodThatKarpenterMustNotDisrupt) {
  nodes("a b");
  batch_job("a", "", "karpenter.sh/do-not-disrupt: 'true'");
  expect_a_to_be_passed_over("karpenter.sh/do-not-disrupt");
}

TEST_F(SafeDefaults, SoDoesAJobsPodThatIsNotSafeToEvict) {
  nodes("a b");
  batch_job("a", "", "cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'");
  expect_a_to_be_passed_over("safe-to-evict");
}

TEST_F(SafeDefaults, SoDoesOneThatNoDrainMovesAndThatARebootWouldEnd) {
  nodes("a b");
  pod("notebook", "a", bare,
      "restartPolicy: Never, tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]");
  expect_a_to_be_passed_over("has no controller");
}

TEST_F(SafeDefaults, DrainsSideBySideDoNotSpendMoreRetriesThanAJobHas) {
  nodes("a b c");
  world.apply(
      "{apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {backoffLimit: 2, managedBy: test}}");
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.pod.ns() == "default") fate.stops_after = 25s;
  });
  for (const Text node : {"a", "b", "c"}) {
    pod(fmt::format("train-{}", node), node,
        fmt::format("ownerReferences: [{{apiVersion: batch/v1, kind: Job, name: train, uid: '{}', "
                    "controller: true}}]",
                    world.get(kube::jobs, "default/train").uid()));
  }
  rebooting(all_at_once);
  world.run_for(20s);
  EXPECT_EQ(occurrences(story("a") + story("b") + story("c"), "evict"), 2);
}

TEST_F(SafeDefaults, WorkThatJoinsAHoldIsCheckedBeforeItDrains) {
  nodes("a");
  pod("web", "a");
  custom(group("all", "flash", "disruption: Cordon"));
  run_to_command("a:flash");
  enforce("baseline");
  rebooting();
  world.run_for(10min);
  EXPECT_EQ(story("a"), "cordon uncordon");
}

TEST_F(SafeDefaults, WhatComesBackIsEvicted) {
  nodes("a");
  batch_job("a", R"(backoffLimit: 0,
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]})");
  pod("web", "a", "annotations: {karpenter.sh/do-not-disrupt: 'true'}",
      "volumes: [{name: tmp, emptyDir: {}}]");
  rebooting();
  settle();
  EXPECT_THAT(story("a"), StartsWith("cordon evict:train evict:web demo:apply"));
}

TEST_F(SafeDefaults, OnlyAnExplicitForceEvictsIt) {
  nodes("a");
  pod("notebook", "a", bare);
  rebooting("drainConfig: {gracePeriod: 5s}");
  settle();
  EXPECT_EQ(story("a"), "");
  edit("drainConfig: {force: true}");
  settle();
  EXPECT_THAT(story("a"), StartsWith("cordon evict:notebook"));
}

TEST_F(SafeDefaults, APolicysForceYieldsToASkyhookThatForbidsIt) {
  nodes("a");
  pod("notebook", "a", bare);
  policy("drain: {force: true}");
  rebooting("drainConfig: {force: false}");
  settle();
  EXPECT_EQ(story("a"), "");
  edit("drainConfig: null");
  settle();
  EXPECT_THAT(story("a"), StartsWith("cordon evict:notebook"));
}

TEST_F(SafeDefaults, EveryKindOfWorkLeavesItAlone) {
  nodes("a b");
  pod("notebook", "a", bare);
  sim::add_daemon_set(world, {.name = "driver", .on_delete = true});
  world.run_for(10s);
  world.patch(kube::daemon_sets, "default/driver", "spec: {template: {metadata: {annotations: {v: '2'}}}}");
  create(sim::daemon_set_rollouts, "DaemonSetRollout", "accel",
         mapping("components: [{name: driver, namespace: default, daemonSet: driver}]"));
  custom(group("all", "flash", drains));
  node_hold("repair", "nodeName: a");
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(ran, "b:flash");
  EXPECT_EQ(world.node("b").label("rollout.refit.dev/accel"), "upgrade-done");
  EXPECT_THAT(ready(), HasSubstr("pod default/notebook"));
  EXPECT_THAT(condition(sim::node_holds, "repair", "Ready"), StartsWith("False IrreplaceablePod"));
  world.remove(sim::node_holds, "repair");
  world.remove(sim::operations, "job");
  policy("drain: {force: true}");
  settle();
  EXPECT_EQ(world.node("a").label("rollout.refit.dev/accel"), "upgrade-done");
}

TEST_F(SafeDefaults, AProtectedPodIsWaitedForUnderTheCordonWhateverOwnsIt) {
  nodes("a");
  pod("notebook", "a", bare);
  rebooting("podNonInterruptLabels: {matchLabels: {app: notebook}}");
  settle();
  EXPECT_EQ(story("a"), "cordon");
}

}  // namespace
}  // namespace refit::scenarios
