#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Order : public Scenario {
 protected:
  // Leaves "first" complete on node a and failing on node b.
  void two_skyhooks(Text first_spec = "") {
    nodes("a b");
    fail("aa-apply", "b");
    skyhook(fmt::format("priority: 1, packages: {{aa: {{}}}}, {}", first_spec), "first");
    skyhook("packages: {bb: {}}");
    settle();
  }
};

TEST_F(Order, IsByPriorityAndThenByName) {
  nodes("a");
  stop();
  skyhook("priority: 2, packages: {cc: {}}", "two");
  skyhook("priority: 2, packages: {bb: {}}", "three");
  skyhook("priority: 1, packages: {zz: {}}", "zero");
  restart();
  settle();
  EXPECT_EQ(story("a"), "zz:apply zz:config bb:apply bb:config cc:apply cc:config");
}

TEST_F(Order, SequencingByNodeHoldsOnlyTheUnfinishedNodes) {
  two_skyhooks();
  EXPECT_EQ(statuses(), "complete waiting");
}

TEST_F(Order, SequencingAllHoldsEveryNode) {
  two_skyhooks("sequencing: all");
  EXPECT_EQ(statuses(), "waiting waiting");
  EXPECT_EQ(status()["status"].text(), "waiting");
  mend_and_retry();
  world.run_for(10min);
  EXPECT_EQ(statuses(), "complete complete");
}

TEST_F(Order, ANodeBehindAnEarlierSkyhookTakesNoSlot) {
  nodes("a b c");
  fail("aa-apply", "a");
  skyhook("priority: 1, packages: {aa: {}}", "first");
  rebooting(one_at_a_time);
  settle();
  EXPECT_EQ(statuses(), "waiting complete complete");
}

TEST_F(Order, APausedSkyhookHoldsLaterOnesAndADisabledOneDoesNot) {
  two_skyhooks();
  control("pause", true, "first");
  settle();
  EXPECT_EQ(statuses("first"), "paused paused");
  EXPECT_EQ(statuses(), "complete waiting");
  control("disable", true, "first");
  settle();
  EXPECT_EQ(status("first")["status"].text(), "paused");
  EXPECT_EQ(statuses(), "complete complete");
  control("pause", false, "first");
  settle();
  EXPECT_EQ(statuses("first"), "disabled disabled");
}

TEST_F(Order, DisablingAFailingSkyhookLetsALaterOneReboot) {
  nodes("a");
  fail("aa-apply");
  skyhook("priority: 1, packages: {aa: {}}", "first");
  rebooting();
  settle();
  control("disable", true, "first");
  world.run_for(15min);
  EXPECT_EQ(statuses(), "complete");
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Order, AFailingPodOfALaterSkyhookDoesNotHoldUpAnInterrupt) {
  nodes("a");
  fail("aa-apply");
  skyhook("packages: {aa: {}}", "later");
  settle();
  rebooting();
  settle();
  EXPECT_EQ(statuses(), "complete");
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Order, AFinishedPodOfAnInvalidSkyhookDoesNotHoldUpAnInterrupt) {
  nodes("a");
  skyhook("packages: {aa: {}}", "later");
  run_to("a", "aa:apply");
  edit("packages: {aa: {version: latest}}", "later");
  rebooting();
  settle();
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Order, NewEarlierWorkStopsALaterSkyhookBetweenStages) {
  nodes("a");
  skyhook("packages: {bb: {}}");
  run_to("a", "bb:apply");
  skyhook("priority: 1, packages: {aa: {}}", "first");
  settle();
  EXPECT_EQ(story("a"), "bb:apply aa:apply aa:config bb:config");
}

TEST_F(Order, AHolderFinishesBeforeNewEarlierWork) {
  nodes("a");
  rebooting();
  run_to("a", "demo:apply");
  skyhook("priority: 1, packages: {aa: {}}", "first");
  settle();
  EXPECT_THAT(story("a"), testing::ContainsRegex("reboot demo:post-interrupt .*aa:apply .*aa:config"));
}

using Controls = Scenario;

TEST_F(Controls, SkyhookOnlyPausingLetsARunningPodFinishAndStartsNoOther) {
  nodes("a");
  skyhook("packages: {aa: {}}");
  run_to("a", "aa:apply");
  control("pause", true);
  settle();
  EXPECT_EQ(entries("a"), "aa|1.0.0 apply/complete");
  control("pause", false);
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config");
  control("pause", true);
  settle();
  EXPECT_THAT(condition("Ready"), StartsWith("True Paused"));
}

TEST_F(Controls, AnIgnoredNodeIsBlockedAtOnceAndTakesNoSlot) {
  nodes("a b");
  label("a", ignore_key, "true");
  rebooting(one_at_a_time);
  run_to("b", "demo:config");
  EXPECT_EQ(statuses(), "blocked in_progress");
  settle();
  EXPECT_EQ(condition("Ready"), "False Blocked: 1/2 nodes complete (b), 1 blocked (a)");
  EXPECT_EQ(condition("NodesIgnored"), "True NodesIgnored: Node [a] has ignore label set. Skipping.");
  label("a", ignore_key, {});
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

class Taints : public Scenario {
 protected:
  std::string taints(Text node) {
    std::string keys;
    for (const auto taint : world.node(node)["spec"]["taints"].items()) keys += taint["key"].string() + ";";
    return keys;
  }

  static constexpr Text runtime_taint =
      "{key: skyhook.nvidia.com, value: runtime-required, effect: NoSchedule}";
};

TEST_F(Taints, OneBlocksUntilItIsTolerated) {
  nodes("a");
  patch_node("a", "spec: {taints: [{key: gpu, effect: NoSchedule}]}");
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(statuses(), "blocked");
  EXPECT_EQ(condition("TaintNotTolerable"),
            "True TaintNotTolerable: Node [a] has taints that are not tolerable. Skipping.");
  edit("additionalTolerations: [{key: gpu, operator: Exists}]");
  settle();
  EXPECT_EQ(statuses(), "complete");
  EXPECT_EQ(condition("TaintNotTolerable"), "False TaintNotTolerable: All nodes have tolerable taints.");
}

TEST_F(Taints, RuntimeRequiredIsLiftedNodeByNodeOnceAllSuchSkyhooksAreComplete) {
  nodes("a b");
  for (const Text node : {"a", "b"}) {
    patch_node(
        node,
        fmt::format("spec: {{taints: [{{key: z, effect: NoSchedule}}, {}, {{key: m, effect: NoSchedule}}]}}",
                    runtime_taint));
  }
  fail("bb-apply", "b");
  skyhook("runtimeRequired: true, additionalTolerations: [{operator: Exists}], packages: {aa: {}}");
  skyhook("runtimeRequired: true, additionalTolerations: [{operator: Exists}], packages: {bb: {}}", "later");
  settle();
  EXPECT_EQ(taints("a"), "z;m;");
  EXPECT_EQ(taints("b"), "z;skyhook.nvidia.com;m;");
}

TEST_F(Taints, AnOrdinarySkyhookToleratesRuntimeRequiredWhenSuchASkyhookWaitsBehindIt) {
  nodes("a");
  patch_node("a", fmt::format("spec: {{taints: [{}]}}", runtime_taint));
  skyhook("priority: 1, packages: {aa: {}}");
  settle();
  EXPECT_EQ(statuses(), "blocked");
  skyhook("priority: 2, runtimeRequired: true, packages: {bb: {}}", "later");
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config bb:apply bb:config");
  EXPECT_EQ(taints("a"), "");
}

class NewNodes : public Taints {
 protected:
  void join(Text names) {
    nodes(names, {.taints = json::array(1, mapping("taint: " + std::string(runtime_taint)).at("taint"))});
  }
};

TEST_F(NewNodes, StartAtOnceBesideAFullBatchEachWithANumberOfItsOwn) {
  nodes("a b");
  slow("demo-apply", 1h, "a");
  rebooting("runtimeRequired: true, interruptionBudget: {count: 1}");
  run_to("a", "demo:apply");
  join("x y z");
  world.run_for(3min);
  EXPECT_EQ(statuses(), "in_progress waiting complete complete complete");
  EXPECT_EQ(most_cordoned, 4);
  EXPECT_THAT(env_of("demo-apply", "SKYHOOK_NODE_ORDER"), testing::UnorderedElementsAre("0", "1", "2", "3"));
}

TEST_F(NewNodes, PassAnErroringNodeAndTheirSuccessDoesNotLetOthersPass) {
  nodes("a b c");
  fail("aa-apply", "a");
  deployment_policy("default: {budget: {count: 3}, strategy: {exponential: {initialBatch: 1}}}");
  skyhook("runtimeRequired: true, deploymentPolicy: steps, packages: {aa: {}}");
  world.run_for(5min);
  join("x");
  world.run_for(5min);
  EXPECT_EQ(statuses(), "erroring waiting waiting complete");
}

TEST_F(NewNodes, ThatFailCountTowardAStop) {
  join("w");
  nodes("a b c d");
  fail("aa-apply", "w");
  slow("aa-apply", 5min, "a");
  deployment_policy(
      "default: {budget: {count: 1}, strategy: {fixed: {initialBatch: 1, failureThreshold: 1}}}");
  skyhook("runtimeRequired: true, deploymentPolicy: steps, packages: {aa: {}}");
  world.run_for(20min);
  join("x");
  world.run_for(5min);
  EXPECT_EQ(statuses(), "complete waiting waiting waiting erroring waiting");
  EXPECT_THAT(condition("BatchesHalted"), HasSubstr("has stopped"));
}

TEST_F(NewNodes, AreTaintedBeforeAnyOtherNodeIsWrittenTo) {
  stop();
  nodes("a b c", {.annotations = {{"skyhook.nvidia.com/version_other", "v0.15.0"}}});
  nodes("new");
  skyhook("runtimeRequired: true, autoTaintNewNodes: true, packages: {aa: {}}");
  restart();
  world.run_for(1s);
  const auto first = std::ranges::find_if(world.requests(), [](const sim::Served& each) {
    return each.request.method == kube::Method::Patch && each.request.path.contains("/nodes/");
  });
  EXPECT_THAT(first->request.path, HasSubstr("/nodes/new"));
}

TEST_F(Taints, OnlyANewNodeIsAutoTaintedAndOnlyOnce) {
  nodes("new");
  nodes("old", {.annotations = {{"skyhook.nvidia.com/version_other", "v0.15.0"}}});
  skyhook("runtimeRequired: true, autoTaintNewNodes: true, packages: {aa: {}}");
  run_to("new", "aa:apply");
  EXPECT_EQ(taints("new"), "skyhook.nvidia.com;");
  EXPECT_EQ(taints("old"), "");
  settle();
  EXPECT_EQ(world.node("new").annotation(named("skyhook.nvidia.com/autoTaint_skyhook.nvidia.com")), "true");
  edit("packages: {bb: {}}");
  run_to("new", "bb:apply");
  EXPECT_EQ(taints("new"), "");
}

TEST_F(Taints, AnAutoTaintKeyWithASlashCanStillBeRecorded) {
  settings.runtime_required_taint = {"example.com/unready", "", "NoSchedule"};
  restart();
  nodes("a");
  skyhook("runtimeRequired: true, autoTaintNewNodes: true, packages: {aa: {}}");
  settle();
  EXPECT_EQ(world.node("a").annotation(named("skyhook.nvidia.com/autoTaint_example.com_unready")), "true");
  EXPECT_EQ(statuses(), "complete");
}

constexpr Text tainting = "runtimeRequired: true, autoTaintNewNodes: true, packages: {aa: {}}";

TEST_F(NewNodes, LoseTheAutomaticTaintWithTheLastSkyhookThatNeedsItButKeepOneTheyJoinedWith) {
  nodes("a");
  join("b");
  fail("aa-apply");
  skyhook(tainting);
  skyhook("runtimeRequired: true, packages: {aa: {}}", "later");
  world.run_for(1min);
  world.remove(rollouts, "demo");
  world.run_for(2min);
  EXPECT_FALSE(world.get(rollouts, "demo"));
  EXPECT_EQ(taints("a"), "skyhook.nvidia.com;");

  world.remove(rollouts, "later");
  settle();
  EXPECT_FALSE(world.get(rollouts, "later"));
  EXPECT_EQ(taints("a"), "");
  EXPECT_EQ(taints("b"), "skyhook.nvidia.com;");
}

class Reapply : public Taints {
 protected:
  Reapply() {
    settings.reapply_on_reboot = true;
    restart();
    nodes("a");
  }
};

TEST_F(Reapply, ASkyhooksOwnRebootDoesNotResetIt) {
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Reapply, AnyOtherRebootResetsEverySkyhookOnceDespiteConflicts) {
  skyhook("packages: {aa: {}}");
  skyhook("packages: {bb: {}}", "later");
  settle();
  forget_stories();
  connection->inject([left = 4](const kube::Request& request) mutable {
    const bool conflicts =
        request.method == kube::Method::Patch && request.body_text().contains("nodeState_") && left-- > 0;
    return conflicts ? sim::Fault::refuse(409) : sim::Fault{};
  });
  world.kubelets().reboot("a");
  settle();
  EXPECT_EQ(story("a"), "reboot aa:apply aa:config bb:apply bb:config");
  EXPECT_EQ(occurrences(events("Reboot"),
                        "Normal Node/a: detected reboot, resetting node for [demo] to be reapplied"),
            1);
}

TEST_F(Reapply, TwoRebootingSkyhooksComeToRest) {
  rebooting();
  rebooting("", "later");
  settle();
  EXPECT_EQ(reboots(), "2");
  EXPECT_EQ(statuses() + " " + statuses("later"), "complete complete");
}

TEST_F(Reapply, BringsTheAutomaticTaintBackInTheWriteThatResetsTheNode) {
  skyhook(tainting);
  settle();
  forget_stories();
  world.kubelets().reboot("a");
  run_to("a", "aa:apply");
  EXPECT_EQ(taints("a"), "skyhook.nvidia.com;");
  const auto is_reset = [](const sim::Served& each) {
    return each.request.path.contains("/nodes/a") && each.request.body_text().contains("boot-1-");
  };
  const auto reset = std::ranges::find_if(world.requests(), is_reset);
  ASSERT_TRUE(reset != world.requests().end());
  EXPECT_THAT(reset->request.body_text(), HasSubstr("runtime-required"));
  settle();
  EXPECT_EQ(taints("a"), "");
}

TEST_F(Reapply, AddsNoTaintUnlessAskedTo) {
  skyhook("runtimeRequired: true, packages: {aa: {}}");
  settle();
  forget_stories();
  world.kubelets().reboot("a");
  run_to("a", "aa:apply");
  EXPECT_EQ(taints("a"), "");
}

TEST_F(Reapply, ASkyhookWhoseRebootBringsTheTaintBackStillFinishes) {
  skyhook(tainting);
  settle();
  rebooting("", "later");
  run_to("a", "later:post-interrupt");
  EXPECT_EQ(taints("a"), "node.kubernetes.io/unschedulable;skyhook.nvidia.com;");
  settle();
  EXPECT_EQ(statuses() + " " + statuses("later"), "complete complete");
  EXPECT_EQ(reboots(), "1");
  EXPECT_EQ(taints("a"), "");
}

TEST_F(Reapply, ANodeKeepsItsShareOfTheBudgetUntilTheRestoredTaintIsLifted) {
  nodes("b c");
  skyhook(tainting);
  settle();
  fail("aa-apply");
  rebooting(one_at_a_time, "later");
  world.run_for(1h);
  EXPECT_EQ(reboots(), "1 0 0");
  EXPECT_THAT(condition("WaitingForGate", "later"), HasSubstr("runtime-required taint again"));
  mend_and_retry();
  world.run_for(1h);
  EXPECT_EQ(reboots(), "1 1 1");
  EXPECT_EQ(taints("a") + taints("b") + taints("c"), "");
}

TEST_F(Reapply, TwoRebootingSkyhooksFinishOnEveryNodeThoughOneRestoresTheTaint) {
  nodes("b c");
  policy("maxUnavailable: 1");
  rebooting("runtimeRequired: true, autoTaintNewNodes: true, interruptionBudget: {count: 1}");
  settle();
  forget_stories();
  rebooting(one_at_a_time, "later");
  settle();
  EXPECT_EQ(statuses() + " " + statuses("later"), "complete complete complete complete complete complete");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_EQ(taints("a") + taints("b") + taints("c"), "");
}

TEST_F(Reapply, TheRestoredTaintIsLiftedAheadOfASkyhookThatMustFinishEverywhereFirst) {
  nodes("b c");
  skyhook(tainting);
  settle();
  rebooting("priority: 1, sequencing: all, interruptionBudget: {count: 1}", "first");
  settle();
  EXPECT_EQ(reboots(), "1 1 1");
  EXPECT_EQ(taints("a") + taints("b") + taints("c"), "");
}

TEST_F(Reapply, IsOffByDefault) {
  settings = {.agent_protocol = settings.agent_protocol};
  restart();
  skyhook("packages: {aa: {}}");
  settle();
  world.kubelets().reboot("a");
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config reboot");
  EXPECT_EQ(status()["nodeBootIds"]["a"].text(), world.node("a")["status"]["nodeInfo"]["bootID"].text());
}

}  // namespace
}  // namespace refit::scenarios
