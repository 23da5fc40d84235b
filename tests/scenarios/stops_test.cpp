#include "operations_fixture.hpp"

namespace refit::scenarios {
namespace {

// Node a is held for a reboot, and waits for the protected pod "job". It has another, "web".
class Stops : public OperationScenario {
 protected:
  void wait_for_job(Text more_policy = "") {
    nodes("a");
    pod("job", "a");
    pod("web", "a");
    policy(fmt::format("drain: {{waitForPods: {{matchLabels: {{app: job}}}}}}, {}", more_policy));
    rebooting();
    world.run_for(2min);
    EXPECT_EQ(story("a"), "cordon");
  }

  void end_job() {
    world.remove(kube::pods, "default/job");
    world.run_for(5min);
  }

  void expect_stop_to_give_back(Text stop, Text reason) {
    wait_for_job();
    policy(stop, "stop");
    world.run_for(5s);
    EXPECT_EQ(story("a"), "uncordon");
    end_job();
    EXPECT_EQ(story("a"), "");
    EXPECT_THAT(condition("WaitingForGate"), StartsWith(fmt::format("True {}", reason)));
    world.remove(sim::maintenance_policies, "stop");
    settle();
    EXPECT_EQ(reboots(), "1");
  }

  static constexpr Text ten_minutes = "windows: [{start: '00:00', end: '00:10'}]";
};

TEST_F(Stops, NoneUnavailableGivesAnUntouchedNodeBack) {
  expect_stop_to_give_back("maxUnavailable: 0", "BudgetUsed");
}

TEST_F(Stops, SoDoesAPause) { expect_stop_to_give_back("paused: true", "PolicyPaused"); }

TEST_F(Stops, SoDoesABlackoutWhenItBegins) {
  wait_for_job("blackouts: [{from: '2026-01-01T00:10:00Z', until: '2026-01-01T01:00:00Z'}]");
  world.run_for(10min);
  EXPECT_EQ(story("a"), "uncordon");
  end_job();
  EXPECT_EQ(story("a"), "");
  world.run_for(1h);
  EXPECT_EQ(reboots(), "1");
}

TEST_F(Stops, OutsideAWindowNoFirstEvictionIsSent) {
  wait_for_job(ten_minutes);
  world.run_for(10min);
  end_job();
  EXPECT_EQ(story("a"), "");
  EXPECT_THAT(condition("WaitingForGate"), StartsWith("True OutsideWindow"));
  world.run_for(24h);
  EXPECT_THAT(story("a"), StartsWith("evict:web demo:apply"));
}

TEST_F(Stops, NorByADrainThatWasBlockedUntilThen) {
  nodes("a");
  pod("job", "a", "", "volumes: [{name: tmp, emptyDir: {}}]");
  pod("web", "a");
  policy(ten_minutes);
  rebooting("drainConfig: {deleteEmptyDirData: false}");
  world.run_for(15min);
  end_job();
  EXPECT_EQ(story("a"), "cordon");
}

TEST_F(Stops, ButANodeThatHasEmptiedByItselfGoesOn) {
  wait_for_job(ten_minutes);
  world.run_for(10min);
  world.remove(kube::pods, "default/web");
  end_job();
  EXPECT_EQ(reboots(), "1");
}

TEST_F(Stops, ADrainThatHasEvictedNothingIsGivenBack) {
  nodes("a");
  guarded_pod("db", "a");
  rebooting();
  world.run_for(2min);
  policy("maxUnavailable: 0");
  free_pod("db");
  settle();
  EXPECT_EQ(story("a"), "cordon uncordon");
}

TEST_F(Stops, ADisturbedNodeFinishesButTakesNoFurtherWork) {
  nodes("a");
  slow("demo-apply", 2min);
  rebooting();
  run_to("a", "demo:apply");
  custom(group("all", "flash", "disruption: Drain"));
  world.run_for(10s);
  policy("paused: true");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_EQ(ran, "");
}

TEST_F(Stops, APauseStartsNoWorkThatNeedsNoHold) {
  nodes("a");
  policy("paused: true");
  skyhook("packages: {demo: {}}");
  custom(group("all", "flash", "disruption: None"));
  settle();
  EXPECT_EQ(story("a") + ran, "");
  EXPECT_THAT(condition("WaitingForGate"), HasSubstr("MaintenancePolicy fleet is paused"));
  EXPECT_THAT(ready(), HasSubstr("MaintenancePolicy fleet is paused"));
  EXPECT_THAT(condition(sim::maintenance_policies, "fleet", "Ready"), StartsWith("True Paused"));
  policy("paused: false");
  settle();
  EXPECT_EQ(statuses(), "complete");
  EXPECT_EQ(phase(), "Succeeded");
}

TEST_F(Stops, APauseHoldsBackTheNextStageAndTheNextCommand) {
  nodes("a");
  slow("demo-apply", 20s);
  skyhook("packages: {demo: {}}");
  custom(group("all", "one two", "disruption: None"));
  run_to_command("a:one");
  policy("paused: true");
  settle();
  EXPECT_EQ(story("a"), "demo:apply");
  EXPECT_EQ(ran, "a:one");
}

TEST_F(Stops, AnUrgentHoldIsNotStopped) {
  nodes("a");
  pod("web", "a");
  policy("paused: true");
  node_hold("fire", "nodeName: a, urgent: true");
  settle();
  EXPECT_EQ(story("a"), "cordon evict:web");
}

TEST_F(Stops, AStopThatSelectsNoNodeSaysSo) {
  nodes("a", {.labels = {{"pool", "gpu"}}});
  policy("nodeSelector: {matchLabels: {pool: gup}}, maxUnavailable: 0");
  settle();
  EXPECT_EQ(condition(sim::maintenance_policies, "fleet", "Ready"),
            R"(True NoNodeSelected: It governs nothing: the node selector "pool=gup" matches no node)");
}

}  // namespace
}  // namespace refit::scenarios
