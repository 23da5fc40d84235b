#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class NodeWrightOnlyJobs : public Scenario {
 protected:
  NodeWrightOnlyJobs() { nodes("a"); }

  sim::Object job(Text stage) {
    for (const auto& each : world.list(kube::jobs)) {
      if (each.label("nodewright.nvidia.com/stage") == stage) return each;
    }
    return {};
  }

  void enforce(Text level) {
    world.apply(
        fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: skyhook, labels: "
                    "{{pod-security.kubernetes.io/enforce: {}}}}}}}",
                    level));
  }

  std::ptrdiff_t runs_of(Text container) { return std::ssize(env_of(container, "")); }
};

TEST_F(NodeWrightOnlyJobs, AStageIsAJobOfOnePodAtATime) {
  skyhook("packages: {aa: {stageTimeout: 90s, interrupt: {type: reboot}}}");
  settle();
  const auto stage = job("apply");
  EXPECT_EQ(stage.label("nodewright.nvidia.com/node"), "a");
  EXPECT_EQ(stage.label("nodewright.nvidia.com/package"), "aa-1.0.0");
  EXPECT_EQ(stage.controller()["kind"].text(), "NodeWright");
  EXPECT_EQ(stage["spec"]["podReplacementPolicy"].text(), "Failed");
  EXPECT_EQ(stage["spec"]["backoffLimit"].integer(), 3);
  EXPECT_EQ(stage["spec"]["template"]["spec"]["restartPolicy"].text(), "Never");
  EXPECT_EQ(stage["spec"]["template"]["spec"]["activeDeadlineSeconds"].integer(), 90);
  EXPECT_FALSE(stage["spec"]["activeDeadlineSeconds"]);
  const auto interrupt = job("interrupt");
  EXPECT_EQ(interrupt["spec"]["template"]["spec"]["restartPolicy"].text(), "OnFailure");
  EXPECT_EQ(interrupt["spec"]["activeDeadlineSeconds"].integer(), 90);
  EXPECT_EQ(world.get(rollouts, "demo").metadata()["generation"].integer(), 1);
}

TEST_F(NodeWrightOnlyJobs, ARebootThatNeverGotAPodDoesNotOutliveItsVersion) {
  slow("demo-config", 20s);
  rebooting();
  run_to("a", "demo:config");
  world.run_for(10s);
  enforce("baseline");
  world.run_for(1min);
  ASSERT_THAT(condition("PackageFailed"), HasSubstr("has no pod"));
  edit("packages: {demo: {version: 1.3.0}}");
  world.run_for(5min);
  EXPECT_THAT(condition("PackageFailed"), HasSubstr("a: package demo:1.3.0"));
  enforce("privileged");
  settle();
  EXPECT_EQ(reboots(), "1");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(NodeWrightOnlyJobs, AFinishedJobIsRecordedAndExpires) {
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(job("config").annotation("nodewright.nvidia.com/state-recorded"), "true");
  EXPECT_EQ(job("config")["spec"]["ttlSecondsAfterFinished"].integer(), 3600);
  world.run_for(2h);
  EXPECT_TRUE(world.list(kube::jobs).empty());
  EXPECT_EQ(story("a"), "aa:apply aa:config");
}

TEST_F(NodeWrightOnlyJobs, TheNodeErrorsOnlyOnceTheAttemptsAreSpent) {
  fail("aa-apply");
  skyhook("packages: {aa: {}}");
  world.run_for(20s);
  EXPECT_EQ(entries("a"), "aa|1.0.0 apply/erroring");
  EXPECT_EQ(statuses(), "in_progress");
  settle();
  EXPECT_EQ(statuses(), "erroring");
  EXPECT_EQ(runs_of("aa-apply"), 4);
  EXPECT_EQ(world.list(kube::pods).size(), 2) << "the first and the last failure are kept";
  EXPECT_THAT(condition("PackageFailed"), HasSubstr("no such disk"));
  EXPECT_EQ(job("apply")["spec"]["ttlSecondsAfterFinished"].integer(), 86400);
}

TEST_F(NodeWrightOnlyJobs, AFailedJobHoldsItsStageUntilItsAdminActs) {
  const std::map<Text, std::function<void(Cluster&)>> remedies{
      {"a reset", [](Cluster& cluster) { cluster.annotate("a", state_key, {}); }},
      {"an edit", [](Cluster& cluster) { cluster.edit("packages: {aa: {env: [{name: A, value: b}]}}"); }},
      {"new config", [](Cluster& cluster) { cluster.edit("packages: {aa: {configMap: {a: b}}}"); }},
      {"a deletion",
       [](Cluster& cluster) {
         cluster.world.remove(kube::jobs, cluster.world.list(kube::jobs).at(0).key());
       }},
      {"its expiry", [](Cluster& cluster) { cluster.world.run_for(25h); }}};
  for (const auto& [name, remedy] : remedies) {
    Cluster cluster;
    cluster.nodes("a");
    cluster.fail("aa-apply");
    cluster.skyhook("packages: {aa: {}}");
    cluster.settle();
    cluster.mend();
    cluster.restart();
    cluster.world.run_for(1h);
    EXPECT_EQ(cluster.statuses(), "erroring") << name;
    remedy(cluster);
    cluster.settle();
    EXPECT_EQ(cluster.statuses(), "complete") << name;
  }
}

TEST_F(NodeWrightOnlyJobs, AStageThatHangsRunsOutOfTime) {
  settings.jobs.retries = 1;
  restart();
  slow("aa-apply", 10h);
  skyhook("packages: {aa: {stageTimeout: 1m}}");
  world.run_for(10min);
  EXPECT_EQ(runs_of("aa-apply"), 2);
  EXPECT_EQ(statuses(), "erroring");
  EXPECT_THAT(condition("PackageFailed"), HasSubstr("raise its stageTimeout"));
}

TEST_F(NodeWrightOnlyJobs, APauseStopsTheStepAndSpendsNoAttempt) {
  settings.jobs.retries = 0;
  restart();
  slow("aa-apply", 10min);
  skyhook("packages: {aa: {}}");
  world.run_for(20s);
  control("pause", true);
  world.run_for(2min);
  EXPECT_TRUE(step_pods().empty());
  EXPECT_EQ(entries("a"), "aa|1.0.0 apply/in_progress");
  mend();
  control("disable", true);
  control("pause", false);
  settle();
  EXPECT_TRUE(job("apply")["spec"]["suspend"].boolean());
  control("disable", false);
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(NodeWrightOnlyJobs, AResetResumesAFailingJobThatAPauseHasSuspended) {
  nodes("b c");
  deployment_policy("default: {budget: {count: 1}, strategy: {fixed: {failureThreshold: 1}}}");
  skyhook("deploymentPolicy: steps, packages: {aa: {interrupt: {type: reboot}}}");
  run_to("a", "aa:apply");
  enforce("baseline");
  world.run_for(10min);
  control("pause", true);
  world.run_for(1min);
  enforce("privileged");
  control("pause", false);
  world.run_for(1min);
  ASSERT_THAT(condition("BatchesHalted"), HasSubstr("has stopped"));
  world.patch(rollouts, "demo", "status: {compartmentStatuses: {__default__: {batchState: null}}}",
              sim::Part::Status);
  world.run_for(10min);
  EXPECT_EQ(reboots(), "1 1 1");
}

TEST_F(NodeWrightOnlyJobs, APausedStageMakesWayForWhatItsDependencyNowNeeds) {
  for (const Text change : {"packages: {aa: {interrupt: {type: reboot}}}",
                            "serial: true, packages: {aa: {configMap: {x: '2'}}}"}) {
    Cluster cluster;
    cluster.nodes("a");
    cluster.slow("bb-apply", 10min);
    cluster.skyhook("packages: {aa: {configMap: {x: '1'}}, bb: {dependsOn: {aa: 1.0.0}}}");
    cluster.run_to("a", "bb:apply");
    cluster.world.run_for(20s);
    cluster.control("pause", true);
    cluster.world.run_for(2min);
    cluster.mend();
    cluster.edit(change);
    cluster.control("pause", false);
    cluster.settle();
    EXPECT_EQ(cluster.statuses(), "complete") << change;
  }
}

TEST_F(NodeWrightOnlyJobs, APauseLetsAnInterruptFinish) {
  rebooting();
  run_to("a", "demo:interrupt");
  control("pause", true);
  settle();
  EXPECT_TRUE(job("interrupt").condition("Complete"));
  control("pause", false);
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(NodeWrightOnlyJobs, ARestartOfServicesHasOnlySoManyTries) {
  fail("interrupt");
  skyhook("packages: {aa: {interrupt: {type: restartAllServices}}}");
  world.run_for(20min);
  EXPECT_EQ(job("interrupt").annotation("nodewright.nvidia.com/restart-limit-exceeded"), "true");
  EXPECT_TRUE(job("interrupt").condition("Failed"));
  EXPECT_EQ(statuses(), "erroring");
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(NodeWrightOnlyJobs, TheCordonAfterRuntimeRequiredIsTheAdminsToLift) {
  patch_node("a",
             "spec: {taints: [{key: nodewright.nvidia.com, value: runtime-required, effect: NoSchedule}]}");
  rebooting("runtimeRequired: true, runtimeRequiredCordonAfter: true");
  settle();
  EXPECT_EQ(statuses(), "complete");
  EXPECT_THAT(to_text(world.node("a")["spec"]["taints"].value()), Not(HasSubstr("runtime-required")));
  forget_stories();
  annotate("a", state_key, {});
  settle();
  EXPECT_THAT(story("a"), HasSubstr("demo:post-interrupt"));
  EXPECT_EQ(cordoned(), "a");
  world.uncordon("a");
  settle();
  EXPECT_EQ(cordoned(), "");
  EXPECT_EQ(world.node("a").annotation("nodewright.nvidia.com/runtimeRequiredCordon"), "");
}

TEST_F(NodeWrightOnlyJobs, AnEntryOfAnArtifactIsKeptAndBlocksItsNode) {
  constexpr Text entry =
      R"({"aa|1.0.0":{"name":"aa","version":"1.0.0","image":"example.com/aa","stage":"preflight","state":"in_progress"}})";
  annotate("a", state_key, entry);
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(statuses(), "blocked");
  EXPECT_EQ(parse_json(world.node("a").annotation(state_key)).value(), parse_json(entry).value());
}

TEST_F(NodeWrightOnlyJobs, MetricsHaveTwinsUnderTheOldNames) {
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(gauge("nodewright_status", "demo complete"), 1);
  EXPECT_EQ(gauge("skyhook_status", "demo complete"), 1);
  settings.legacy_metrics = false;
  restart();
  settle();
  EXPECT_EQ(gauge("skyhook_status"), -1);
}

}  // namespace
}  // namespace refit::scenarios
