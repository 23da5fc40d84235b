#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Batches : public Scenario {
 protected:
  Batches() {
    world.observe([this](const sim::Change& change) {
      if (!change.kind->is(rollouts)) return;
      int picked = 0;
      for (const auto& [node, time] : change.after["status"]["nodePriority"].members()) {
        picked += change.before["status"]["nodePriority"][node] ? 0 : 1;
      }
      if (picked > 0) sizes += fmt::format("{};", picked);
    });
  }

  void roll_out(Text budget, Text strategy, Text more_policy = "") {
    deployment_policy(
        fmt::format("default: {{budget: {{{}}}, strategy: {{{}}}}}, {}", budget, strategy, more_policy));
    skyhook("deploymentPolicy: steps, packages: {aa: {}}");
    settle();
  }

  JsonView compartment(Text name = "__default__") { return status()["compartmentStatuses"][name]; }
  std::string batch_state() { return to_text(compartment()["batchState"].value()); }

  std::string sizes;
};

TEST_F(Batches, UnderAStrategyTheNextStartsOnlyWhenTheSlowestMemberIsDone) {
  nodes("a b c d e");
  slow("aa-apply", 1min, "a");
  deployment_policy("default: {budget: {percent: 50}, strategy: {fixed: {initialBatch: 2}}}");
  skyhook("deploymentPolicy: steps, packages: {aa: {}}");
  world.run_for(50s);
  EXPECT_EQ(statuses(), "in_progress complete waiting waiting waiting");
  settle();
  EXPECT_EQ(sizes, "2;2;1;");
}

TEST_F(Batches, ABudgetSlidesPastASlowNode) {
  nodes("a b c d e");
  slow("aa-apply", 2min, "a");
  skyhook("interruptionBudget: {percent: 50}, packages: {aa: {}}");
  world.run_for(100s);
  EXPECT_EQ(statuses(), "in_progress complete complete complete complete");
  EXPECT_EQ(sizes, "2;1;1;1;");
}

TEST_F(Batches, SoDoesACompartmentWithNoStrategy) {
  nodes("a b c d e");
  slow("aa-apply", 2min, "a");
  deployment_policy(
      "default: {budget: {count: 1}, strategy: {fixed: {}}}, "
      "compartments: [{name: all, selector: {}, budget: {count: 2}}]");
  skyhook("deploymentPolicy: steps, packages: {aa: {}}");
  world.run_for(100s);
  EXPECT_EQ(statuses(), "in_progress complete complete complete complete");
}

TEST_F(Batches, CompletionDoesNotWaitForTheNextRoutineStatus) {
  nodes("a b c");
  for (const auto* node : {"b", "c"}) label(node, ignore_key, "true");
  skyhook("packages: {aa: {}}");
  settle();
  world.remove(kube::nodes, "b");
  world.run_for(80ms);
  EXPECT_EQ(status()["completeNodes"].text(), "1/2");
  EXPECT_EQ(status()["status"].text(), "blocked");
  world.remove(kube::nodes, "c");
  world.run_for(80ms);
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(Batches, TheGaugeOfWorkCountsEachNodeOnce) {
  nodes("a b c d");
  slow("demo-config", 1h, "c");
  rebooting("interruptionBudget: {count: 1}");
  world.run_for(30min);
  EXPECT_EQ(gauge("refit_work_nodes", "done"), 2);
  EXPECT_EQ(gauge("refit_work_nodes", "working"), 1);
  EXPECT_EQ(gauge("refit_work_nodes", "waiting BudgetUsed"), 1);
}

TEST_F(Batches, ABudgetOfZeroLetsOneNodeThrough) {
  nodes("a b");
  skyhook("interruptionBudget: {count: 0}, packages: {aa: {}}");
  settle();
  EXPECT_EQ(sizes, "1;1;");
}

TEST_F(Batches, GrowthStopsAtTheCeiling) {
  nodes("a b c d e f g h i j");
  roll_out("count: 3", "exponential: {}");
  EXPECT_EQ(sizes, "1;2;3;3;1;");
  EXPECT_EQ(batch_state(), R"({"currentBatch":1})");
}

TEST_F(Batches, WithoutAResetTheStateOfTheLastJudgedBatchStays) {
  nodes("a b c d e f");
  roll_out("percent: 100", "linear: {}", "resetBatchStateOnCompletion: false");
  EXPECT_EQ(sizes, "1;2;3;");
  EXPECT_EQ(batch_state(), R"({"currentBatch":3,"completedNodes":3,"lastBatchSize":2})");
}

TEST_F(Batches, OneThatStartedShortTakesInLatecomers) {
  nodes("a b c");
  slow("aa-apply", 1min);
  label("b", ignore_key, "true");
  label("c", ignore_key, "true");
  skyhook("interruptionBudget: {count: 2}, packages: {aa: {}}");
  world.run_for(10s);
  label("b", ignore_key, {});
  label("c", ignore_key, {});
  world.run_for(10s);
  EXPECT_EQ(statuses(), "in_progress in_progress waiting");
}

TEST_F(Batches, AnErroringMemberHaltsTheRestAndTheSkyhookSaysSo) {
  nodes("a b c");
  fail("aa-apply", "a");
  skyhook("interruptionBudget: {count: 2}, packages: {aa: {}}");
  settle();
  EXPECT_EQ(status()["status"].text(), "erroring");
  EXPECT_EQ(condition("Ready"), "False Erroring: 1/3 nodes complete (b), 1 erroring (a), 1 waiting (c)");
  EXPECT_THAT(condition("BatchesHalted"), HasSubstr("starts no more nodes while 1 is erroring"));
  mend_and_retry();
  world.run_for(10min);
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(Batches, OneThatMeetsItsThresholdGoesOnWithoutTheFailedNodesShare) {
  nodes("a b c d e f g h");
  fail("aa-apply", "b");
  roll_out("count: 4", "fixed: {initialBatch: 4, batchThreshold: 50}");
  EXPECT_EQ(sizes, "4;3;1;");
  EXPECT_EQ(status()["completeNodes"].text(), "7/8");
}

TEST_F(Batches, FailuresShrinkThemAndThenStopTheCompartmentUntilAReset) {
  nodes("a b c d e f g h");
  for (const Text node : {"a", "c"}) fail("aa-apply", node);
  roll_out("percent: 100", "linear: {initialBatch: 2, failureThreshold: 2}");
  EXPECT_EQ(sizes, "2;1;");
  EXPECT_EQ(gauge("skyhook_rollout_should_stop", "steps linear"), 1);
  mend_and_retry();
  world.run_for(10min);
  EXPECT_EQ(story("d"), "");
  EXPECT_THAT(condition("BatchesHalted"), HasSubstr("kubectl refit deployment-policy reset demo"));
  world.patch(rollouts, "demo", "status: {compartmentStatuses: {__default__: {batchState: null}}}",
              sim::Part::Status);
  settle();
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(Batches, PastTheSafetyLimitFailuresNoLongerStopTheCompartment) {
  nodes("a b c d");
  fail("aa-apply", "c");
  roll_out("percent: 100", "fixed: {failureThreshold: 1, safetyLimit: 50}");
  EXPECT_EQ(statuses(), "complete complete erroring complete");
}

TEST_F(Batches, ANewVersionResetsTheStateOnceSoAStopStillHolds) {
  nodes("a b c d");
  roll_out("percent: 100", "linear: {failureThreshold: 1}");
  fail("aa-apply");
  edit("packages: {aa: {version: 0.9.0}}");
  settle();
  EXPECT_EQ(statuses(), "erroring waiting waiting waiting");
  EXPECT_TRUE(compartment()["batchState"]["shouldStop"].boolean());
  edit("packages: {aa: {version: 1.1.0}}");
  settle();
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(Batches, ANodeGoesToTheSafestCompartmentAndEachAdvancesOnItsOwn) {
  nodes("a b", {.labels = {{"gpu", "yes"}, {"edge", "yes"}}});
  nodes("c", {.labels = {{"edge", "yes"}}});
  nodes("d");
  fail("aa-apply", "a");
  roll_out("count: 1", "fixed: {}", R"(compartments: [
      {name: edge, selector: {matchLabels: {edge: 'yes'}}, budget: {count: 1}},
      {name: gpu, selector: {matchLabels: {gpu: 'yes'}}, budget: {count: 5}, strategy: {linear: {}}}])");
  EXPECT_EQ(statuses(), "erroring waiting complete complete");
  EXPECT_EQ(to_text(compartment("edge").value()),
            R"({"matched":1,"ceiling":1,"inProgress":0,"completed":1,"progressPercent":100})");
  EXPECT_EQ(gauge("skyhook_rollout_matched_nodes", "gpu"), 2);
}

TEST_F(Batches, AMissingPolicyStartsNothingAndEditsToOneTakeEffect) {
  nodes("a b c d");
  slow("aa-apply", 1min);
  skyhook("deploymentPolicy: steps, packages: {aa: {}}");
  settle();
  EXPECT_EQ(status()["status"].text(), "blocked");
  EXPECT_EQ(condition("DeploymentPolicyNotFound"),
            R"(True DeploymentPolicyNotFound: DeploymentPolicy "steps" not found)");
  deployment_policy("default: {budget: {count: 1}, strategy: {fixed: {initialBatch: 3}}}");
  run_to("a", "aa:apply");
  deployment_policy("default: {budget: {count: 3}, strategy: {fixed: {initialBatch: 3}}}");
  world.run_for(10s);
  EXPECT_EQ(statuses(), "in_progress in_progress in_progress waiting");
}

TEST_F(Batches, ANodeKeepsItsOrderNumberWhenAnotherFinishesFirst) {
  nodes("a b c");
  slow("aa-apply", 1min, "a");
  skyhook("interruptionBudget: {count: 2}, packages: {aa: {}}");
  settle();
  std::string numbers;
  for (const Text node : {"a", "b", "c"}) numbers += env_of("aa-config", "SKYHOOK_NODE_ORDER", node).at(0);
  EXPECT_EQ(numbers, "012");
  EXPECT_EQ(status()["nodeOrderOffset"].integer(), 3);
}

}  // namespace
}  // namespace refit::scenarios
