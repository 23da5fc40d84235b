#include "base/encoding.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

using Stages = Scenario;

TEST_F(Stages, APackageWithoutAnInterruptNeedsNoCordon) {
  nodes("a b");
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config");
  EXPECT_EQ(entries("b"), "aa|1.0.0 config/complete");
  EXPECT_EQ(status()["status"].text(), "complete");
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(Stages, ARebootPackageRunsEveryStageOnADrainedNode) {
  nodes("a");
  pod("web", "a");
  rebooting();
  settle();
  EXPECT_EQ(story("a"),
            "cordon evict:web demo:apply demo:config demo:interrupt reboot demo:post-interrupt uncordon");
  EXPECT_EQ(entries("a"), "demo|1.0.0 post-interrupt/complete");
}

TEST_F(Stages, ASkyhookWithNoPackagesOrNoNodesIsComplete) {
  nodes("a");
  skyhook("", "empty");
  rebooting("nodeSelectors: {matchLabels: {pool: gpu}}");
  settle();
  EXPECT_EQ(condition("Ready", "empty"), "True NodesConverged: 1/1 nodes complete (a)");
  EXPECT_EQ(condition("Ready"),
            R"(True NodesConverged: 0/0 nodes complete: the node selector "pool=gpu" matches no node)");
  EXPECT_EQ(story("a"), "");
  label("a", "pool", "gpu");
  settle();
  EXPECT_EQ(condition("Ready"), "True NodesConverged: 1/1 nodes complete (a)");
}

TEST_F(Stages, APreferNoScheduleTaintBlocksNothing) {
  nodes("a");
  patch_node("a", "spec: {taints: [{key: DeletionCandidateOfClusterAutoscaler, effect: PreferNoSchedule}]}");
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_THAT(condition("TaintNotTolerable"), StartsWith("False"));
}

TEST_F(Stages, APackageThatOwesNoInterruptRunsWhileTheDrainWaits) {
  nodes("a");
  guarded_pod("db", "a");
  skyhook("packages: {aa: {}, bb: {interrupt: {type: reboot}}}");
  settle();
  EXPECT_EQ(story("a"), "aa:apply cordon aa:config");
}

TEST_F(Stages, APackageWaitsForAllItsDependencies) {
  nodes("a");
  slow("cc-apply", 30s);
  skyhook(R"(packages: {aa: {}, bb: {dependsOn: {aa: 1.0.0}}, cc: {dependsOn: {aa: 1.0.0}},
      dd: {dependsOn: {bb: 1.0.0, cc: 1.0.0}}, ee: {dependsOn: {dd: 1.0.0}}})");
  settle();
  EXPECT_EQ(story("a"),
            "aa:apply aa:config bb:apply cc:apply bb:config cc:config dd:apply dd:config ee:apply ee:config");
}

TEST_F(Stages, APackageWithNoDependenciesRunsHoweverManyOthersAreComplete) {
  nodes("a");
  skyhook(
      "packages: {aa: {configMap: {k: one}}, bb: {dependsOn: {aa: 1.0.0}}, cc: {dependsOn: {aa: 1.0.0}}}");
  settle();
  forget_stories();
  edit("packages: {dd: {}}");
  settle();
  EXPECT_EQ(story("a"), "dd:apply dd:config");
  edit("packages: {aa: {configMap: {k: two}}}");
  settle();
  EXPECT_EQ(story("a"), "aa:config");
}

TEST_F(Stages, SerialRunsOnePodOnANodeAndNodesTogether) {
  nodes("a b");
  skyhook("serial: true, packages: {aa: {}, bb: {}}");
  run_to("a", "aa:apply");
  world.run_for(1s);
  EXPECT_EQ(statuses(), "in_progress in_progress");
  EXPECT_FALSE(world.run_until(
      [&] { return std::ranges::count(step_pods(), "a", &sim::Object::node_name) > 1; }, 5min));
  EXPECT_EQ(story("a"), "aa:apply aa:config bb:apply bb:config");
  EXPECT_EQ(statuses(), "complete complete");
}

TEST_F(Stages, SerialPackagesStillShareAnInterrupt) {
  nodes("a");
  skyhook("serial: true, packages: {aa: {interrupt: {type: reboot}}, bb: {interrupt: {type: reboot}}}");
  settle();
  EXPECT_EQ(story("a"),
            "cordon aa:apply aa:config bb:apply bb:config aa:interrupt reboot aa:post-interrupt "
            "bb:post-interrupt uncordon");
}

using Interrupts = Scenario;

TEST_F(Interrupts, TheStrongestCarriesTheGroupOnceAllAreConfigured) {
  nodes("a");
  slow("cc-apply", 30s);
  skyhook(R"(packages: {aa: {interrupt: {type: restartAllServices}}, bb: {interrupt: {type: reboot}},
      cc: {interrupt: {type: reboot}}})");
  run_to("a", "bb:interrupt");
  EXPECT_EQ(story("a"), "cordon aa:apply bb:apply cc:apply aa:config bb:config cc:config bb:interrupt");
  EXPECT_EQ(entries("a"),
            "aa|1.0.0 interrupt/skipped, bb|1.0.0 interrupt/in_progress, cc|1.0.0 interrupt/skipped");
  settle();
  EXPECT_EQ(story("a"), "reboot aa:post-interrupt bb:post-interrupt cc:post-interrupt uncordon");
}

TEST_F(Interrupts, ServicesAreRestartedAsOneSortedList) {
  nodes("a");
  skyhook(R"(packages: {aa: {interrupt: {type: noop}}, bb: {interrupt: {type: service, services: [z, m]}},
      cc: {interrupt: {type: service, services: [m, c]}}})");
  run_to("a", "bb:interrupt");
  EXPECT_EQ(step_pod()["spec"]["initContainers"].items().at(0)["args"].strings().back(),
            base64_encode(R"({"type":"service_restart","services":["c","m","z"]})"));
}

TEST_F(Interrupts, AChainInterruptsSeveralTimesUnderOneCordon) {
  nodes("a");
  skyhook(
      "packages: {aa: {interrupt: {type: reboot}}, bb: {interrupt: {type: reboot}, dependsOn: {aa: 1.0.0}}}");
  settle();
  EXPECT_EQ(story("a"),
            "cordon aa:apply aa:config aa:interrupt reboot aa:post-interrupt "
            "bb:apply bb:config bb:interrupt reboot bb:post-interrupt uncordon");
}

TEST_F(Interrupts, ALatecomerGetsItsOwn) {
  nodes("a");
  rebooting();
  run_to("a", "demo:interrupt");
  edit("packages: {late: {interrupt: {type: reboot}}}");
  settle();
  EXPECT_THAT(story("a"),
              testing::ContainsRegex("demo:interrupt reboot .*late:config late:interrupt reboot"));
  EXPECT_EQ(reboots(), "2");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Interrupts, ASkippedEntryWithNoCarrierGetsItsOwn) {
  nodes("a");
  annotate("a", state_key, R"({"demo|1.0.0":{"name":"demo","version":"1.0.0","image":"example.com/demo",
      "stage":"interrupt","state":"skipped"}})");
  rebooting();
  settle();
  EXPECT_EQ(story("a"), "cordon demo:interrupt reboot demo:post-interrupt uncordon");
}

TEST_F(Interrupts, OneAddedToAnInstalledPackageDrainsFirst) {
  nodes("a");
  pod("web", "a");
  skyhook("packages: {aa: {}}");
  settle();
  forget_stories();
  edit("packages: {aa: {interrupt: {type: reboot}}}");
  settle();
  EXPECT_EQ(story("a"), "cordon evict:web aa:interrupt reboot aa:post-interrupt uncordon");
}

TEST_F(Interrupts, RemovingOneRerunsNothing) {
  nodes("a");
  rebooting();
  settle();
  forget_stories();
  edit("packages: {demo: {interrupt: null}}");
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Interrupts, ALostPostInterruptPodRedoesOnlyThatStage) {
  nodes("a");
  rebooting();
  run_to("a", "demo:post-interrupt");
  forget_stories();
  world.remove(kube::pods, step_pod().key());
  settle();
  EXPECT_EQ(statuses(), "complete");
  EXPECT_EQ(story("a"), api.runs_jobs ? "uncordon" : "demo:post-interrupt uncordon");
}

TEST_F(Interrupts, AnEditAndALostPodInMidRebootDoNotRebootTwice) {
  nodes("a");
  rebooting();
  run_to("a", "demo:interrupt");
  world.run_for(20s);
  edit("priority: 7");
  world.remove(kube::pods, step_pods().at(0).key());
  settle();
  const auto ids = env_of("interrupt", "SKYHOOK_RESOURCE_ID");
  EXPECT_THAT(ids, testing::ElementsAre(ids.at(0), ids.at(0)));
  EXPECT_EQ(reboots(), "1");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Interrupts, ASecondOneInTheSameGenerationHasANewId) {
  nodes("a");
  skyhook(
      "packages: {aa: {interrupt: {type: reboot}, configMap: {k: one}, configInterrupts: {k: {type: "
      "reboot}}}}");
  run_to("a", "aa:apply");
  edit("packages: {aa: {configMap: {k: two}}}");
  settle();
  EXPECT_EQ(reboots(), "2");
  EXPECT_THAT(env_of("interrupt", "SKYHOOK_RESOURCE_ID").back(),
              testing::EndsWith(fmt::format("-{}.2_aa_1.0.0", first_generation + 1)));
}

TEST(Reboots, AHealthyOneNeverShowsAsErroring) {
  for (const sim::Timing& timing :
       {sim::Timing{}, {.reports_shutdown = true}, {.reboot = 10s}, {.reboot = 20min}}) {
    Cluster cluster(timing);
    cluster.nodes("a");
    cluster.rebooting();
    EXPECT_FALSE(cluster.world.run_until([&] { return cluster.statuses() == "erroring"; }, 30min));
    EXPECT_EQ(cluster.statuses(), "complete");
    EXPECT_EQ(cluster.reboots(), "1");
    EXPECT_EQ(cluster.cordoned(), "");
  }
}

}  // namespace
}  // namespace refit::scenarios
