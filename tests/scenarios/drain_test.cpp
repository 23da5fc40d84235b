#include "fixtures.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Drain : public Scenario {
 protected:
  Drain() { nodes("a"); }

  // The story of node a up to its first step.
  std::string drained_with(Text spec = "") {
    skyhook(fmt::format("packages: {{aa: {{interrupt: {{type: noop}}}}}}, {}", spec));
    return drained();
  }

  std::string drained() {
    settle();
    const auto told = story("a");
    return told.substr(0, told.find(" aa:config"));
  }

  void run_operator_in_cluster(Text pod_spec = "") {
    workload({.name = "refit", .ns = "skyhook", .pod_spec = mapping(pod_spec).as_object()});
    settings.own_pod_name = step_pods().at(0).name();
    restart();
  }
};

TEST_F(Drain, NoStepStartsUntilThePodsAreGone) {
  behave("web", "", [](sim::Fate& fate) { fate.stops_after = 100s; });
  pod("web", "a", "", "terminationGracePeriodSeconds: 120");
  rebooting();
  world.run_for(90s);
  EXPECT_EQ(story("a"), "cordon evict:web");
  EXPECT_THAT(condition("DrainBlocked"),
              StartsWith("True PodsTerminating: 1/1 nodes blocked draining (a); default/web on a"));
  world.run_for(15s);
  EXPECT_THAT(story("a"), StartsWith("demo:apply"));
}

TEST_F(Drain, NothingIsEvictedUntilTheCordonIsStored) {
  pod("web", "a");
  connection->inject([](const kube::Request& request) {
    return request.body_text().contains(R"("unschedulable":true)") ? sim::Fault::refuse(500) : sim::Fault{};
  });
  EXPECT_EQ(drained_with(), "");
  connection->inject({});
  EXPECT_EQ(drained(), "cordon evict:web aa:apply");
}

TEST_F(Drain, ARefusedEvictionIsNamedOnceAndRetried) {
  guarded_pod("db", "a");
  pod("web", "a");
  EXPECT_EQ(drained_with(), "cordon evict:web");
  EXPECT_THAT(condition("DrainBlocked"),
              StartsWith("True PodDisruptionBudget: 1/1 nodes blocked draining (a); default/db on a: "
                         "PodDisruptionBudget default/db refuses: The disruption budget db needs 1 healthy"));
  EXPECT_EQ(occurrences(events("PodDisruptionBudget"), "Warning"), 1);
  EXPECT_EQ(statuses(), "waiting");
  free_pod("db");
  EXPECT_EQ(drained(), "evict:db aa:apply");
  EXPECT_EQ(condition("DrainBlocked"), "absent");
}

TEST_F(Drain, TakesKubeSystemPodsAndLeavesDaemonMirrorFinishedAndTolerantOnes) {
  pod("dns", "a", "namespace: kube-system", "volumes: [{name: cache, emptyDir: {}}]");
  sim::add_daemon_set(world, {.name = "cni"});
  pod("static", "a", "annotations: {kubernetes.io/config.mirror: x}");
  slow("job", 1s);
  pod("job", "a", "", "restartPolicy: Never");
  pod("pinned", "a", "", "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]");
  EXPECT_EQ(drained_with(), "cordon evict:dns aa:apply");
}

TEST_F(Drain, APodThatToleratesEverythingIsEvictedButNotItsReplacement) {
  workload({.name = "any", .pod_spec = mapping("tolerations: [{operator: Exists}]").as_object()});
  EXPECT_EQ(drained_with(), "cordon evict:any aa:apply");
}

TEST_F(Drain, AProtectedPodIsWaitedForAndNothingIsEvictedMeanwhile) {
  slow("job", 10min);
  pod("job", "a", "", "restartPolicy: Never");
  pod("web", "a");
  EXPECT_EQ(drained_with("podNonInterruptLabels: {matchLabels: {app: job}}"), "cordon");
  EXPECT_EQ(condition("Blocked"),
            "True NonInterruptPodsRunning: 1 nodes blocked by non-interrupt pods (a). Waiting.");
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("default/job"));
  world.run_for(10min);
  EXPECT_EQ(drained(), "evict:web aa:apply");
}

TEST_F(Drain, AProtectedPodThatTurnsUpLaterStopsTheReboot) {
  rebooting("podNonInterruptLabels: {matchLabels: {app: job}}");
  run_to("a", "demo:apply");
  pod("job", "a");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:apply");
}

TEST_F(Drain, APodThatTheWatchHasNotShownIsFoundBeforeTheReboot) {
  rebooting();
  run_to("a", "demo:config");
  control("pause", true);
  settle();
  connection->lag_watches(
      [](const sim::Change& change) { return change.kind->is(kube::pods) ? 1min : 0min; });
  pod("late", "a");
  control("pause", false);
  run_to("a", "demo:interrupt");
  EXPECT_EQ(story("a"), "cordon demo:apply demo:config evict:late demo:interrupt");
}

TEST_F(Drain, DisableEvictionBypassesBudgets) {
  guarded_pod("db", "a");
  EXPECT_EQ(drained_with("drainConfig: {disableEviction: true}"), "cordon evict:db aa:apply");
}

TEST_F(Drain, APodWithNoControllerThatComesAfterTheCordonBlocks) {
  guarded_pod("db", "a");
  EXPECT_EQ(drained_with(), "cordon");
  pod("late", "a", bare);
  free_pod("db");
  EXPECT_EQ(drained(), "");
  EXPECT_THAT(condition("DrainBlocked"), StartsWith("True UnmanagedPod"));
}

TEST_F(Drain, WithoutDeleteEmptyDirDataSuchAPodBlocks) {
  pod("cache", "a", "", "volumes: [{name: cache, emptyDir: {}}]");
  EXPECT_EQ(drained_with("drainConfig: {deleteEmptyDirData: false}"), "cordon");
  EXPECT_THAT(condition("DrainBlocked"), StartsWith("True EmptyDirData"));
}

TEST_F(Drain, WithoutIgnoreDaemonSetsTheirPodsLoseThatExemption) {
  pod("agent", "a",
      "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: u, controller: true}]");
  EXPECT_EQ(drained_with("drainConfig: {ignoreDaemonSets: false}"), "cordon evict:agent aa:apply");
}

TEST_F(Drain, TheGracePeriodIsRoundedUpAndReplacesThePodsOwn) {
  pod("web", "a", "", "terminationGracePeriodSeconds: 600");
  rebooting("drainConfig: {gracePeriod: 1500ms}");
  run_to("a", "evict:web");
  EXPECT_EQ(world.get(kube::pods, "default/web").metadata()["deletionGracePeriodSeconds"].integer(), 2);
}

TEST_F(Drain, AfterItsTimeoutTheHolderHasFailedUntilTheNodeEmpties) {
  guarded_pod("db", "a");
  EXPECT_EQ(drained_with("drainConfig: {timeout: 1m}"), "cordon");
  EXPECT_EQ(statuses(), "erroring");
  EXPECT_EQ(occurrences(events("DrainTimeout"), "Warning"), 1);
  free_pod("db");
  EXPECT_EQ(drained(), "");
  world.remove(kube::pods, "default/db");
  EXPECT_EQ(drained(), "aa:apply");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Drain, NothingIsEvictedOnceTheTimeoutHasPassedUnseen) {
  guarded_pod("db", "a");
  skyhook("packages: {aa: {interrupt: {type: noop}}}, drainConfig: {timeout: 1m}");
  world.run_for(30s);
  stop();
  free_pod("db");
  world.run_for(5min);
  restart();
  EXPECT_EQ(drained(), "cordon");
}

TEST_F(Drain, AHolderOfTheLongestNameMayBeBlocked) {
  const std::string name(53, 'x');
  guarded_pod("db", "a");
  skyhook("packages: {aa: {interrupt: {type: noop}}}", name);
  settle();
  free_pod("db");
  settle();
  EXPECT_EQ(statuses(name), "complete");
}

TEST_F(Drain, TheOperatorStaysOnTheOnlyNode) {
  run_operator_in_cluster();
  EXPECT_EQ(drained_with(), "cordon aa:apply");
}

TEST_F(Drain, TheOperatorStaysOnTheOnlyNodeThatItMayRunOn) {
  run_operator_in_cluster("nodeSelector: {kubernetes.io/hostname: a}");
  nodes("b");
  EXPECT_EQ(drained_with(one_at_a_time), "cordon aa:apply");
}

TEST_F(Drain, TheOperatorsNodeAndPodGoLast) {
  run_operator_in_cluster();
  pod("web", "a");
  nodes("b");
  EXPECT_EQ(drained_with(one_at_a_time), "cordon evict:web evict:refit aa:apply");
  EXPECT_EQ(cordon_order, "b a");
}

TEST_F(Drain, ANodeUnderABudgetThatAllowsNothingIsTriedLast) {
  nodes("b c");
  guarded_pod("db", "a");
  EXPECT_EQ(drained_with(one_at_a_time), "cordon");
  EXPECT_EQ(cordon_order, "b c a");
}

TEST_F(Drain, AWorkloadNeverFallsBelowItsBudget) {
  nodes("b c d");
  workload({.name = "web", .replicas = 4, .min_available = 3});
  rebooting("interruptionBudget: {count: 3}");
  const auto ready = [&] {
    return world.get(kube::replica_sets, "default/web")["status"]["readyReplicas"].integer();
  };
  EXPECT_FALSE(world.run_until([&] { return ready() < 3; }, 20min));
  EXPECT_EQ(reboots(), "1 1 1 1");
}

TEST_F(Drain, OfDrainsThatBlockEachOtherOneThatAPersonAwaitsIsNotTheOneToGiveUp) {
  nodes("b");
  workload({.name = "web", .replicas = 4, .min_available = 3});
  rebooting(all_at_once);
  world.run_for(1min);
  world.apply("{apiVersion: refit.dev/v1alpha1, kind: NodeHold, metadata: {name: fan}, spec: {nodeName: b}}");
  world.run_for(10min);
  EXPECT_THAT(events("DrainGivenUp"), HasSubstr("Node a: the drain was given up"));
  EXPECT_EQ(reboots(), "0 1");
}

TEST_F(Drain, OfDrainsThatBlockEachOtherTheNewestGivesUp) {
  nodes("b");
  workload({.name = "web", .replicas = 4, .min_available = 3});
  rebooting(all_at_once);
  world.run_for(4min);
  EXPECT_EQ(cordoned(), "a b");
  EXPECT_EQ(reboots(), "0 0");
  world.run_for(30min);
  EXPECT_THAT(events("DrainGivenUp"), HasSubstr("Node b: the drain was given up"));
  EXPECT_EQ(reboots(), "1 1");
  EXPECT_EQ(cordoned(), "");
}

}  // namespace
}  // namespace refit::scenarios
