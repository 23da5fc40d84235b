#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class NodeHolds : public Scenario {
 protected:
  std::string readiness(Text name = "repair") {
    settle();
    return condition(sim::node_holds, name, "Ready");
  }

  void release(Text name = "repair") {
    world.remove(sim::node_holds, name);
    settle();
  }
};

TEST_F(NodeHolds, OneIsReadyOnceTheNodeIsEmptyAndHoldsUntilDeleted) {
  nodes("a");
  guarded_pod("db", "a");
  node_hold("repair", "nodeName: a, reason: new disk");
  EXPECT_THAT(readiness(), StartsWith("False PodDisruptionBudget: the drain waits for pod default/db"));
  free_pod("db");
  EXPECT_THAT(readiness(), StartsWith("True Drained"));
  EXPECT_EQ(story("a"), "cordon evict:db");
  release();
  EXPECT_EQ(story("a"), "uncordon");
}

TEST_F(NodeHolds, CordonModeEvictsNothing) {
  nodes("a");
  pod("web", "a");
  node_hold("repair", "nodeName: a, mode: Cordon");
  EXPECT_THAT(readiness(), StartsWith("True Cordoned"));
  EXPECT_EQ(story("a"), "cordon");
}

TEST_F(NodeHolds, OneForAMissingNodeWaitsForIt) {
  node_hold("repair", "nodeName: a");
  EXPECT_THAT(readiness(), StartsWith("False NodeNotFound"));
  nodes("a");
  EXPECT_THAT(readiness(), StartsWith("True"));
}

TEST_F(NodeHolds, ADeadNodeIsHeldAndReleasedAsItIs) {
  nodes("a");
  world.kubelets().power_off("a");
  settle();
  node_hold("repair", "nodeName: a");
  EXPECT_THAT(readiness(), StartsWith("True"));
  release();
  EXPECT_EQ(story("a"), "cordon uncordon");
}

TEST_F(NodeHolds, TheCordonStaysUntilTheLastHolderLetsGo) {
  nodes("a");
  node_hold("repair", "nodeName: a");
  settle();
  node_hold("audit", "nodeName: a");
  EXPECT_THAT(readiness("audit"), StartsWith("False AwaitingTurn: NodeHold/repair has the turn"));
  release();
  EXPECT_THAT(readiness("audit"), StartsWith("True"));
  EXPECT_EQ(story("a"), "cordon");
}

TEST_F(NodeHolds, SkyhooksGoAroundOneAndTakeOverItsDrain) {
  nodes("a b");
  node_hold("repair", "nodeName: a");
  settle();
  rebooting(one_at_a_time);
  settle();
  EXPECT_EQ(reboots(), "0 1");
  EXPECT_EQ(condition("WaitingForGate"), "True TurnTaken: a: NodeHold/repair has the node");
  release();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(NodeHolds, OneWaitsForAHolderThatIsGettingOn) {
  nodes("a");
  rebooting();
  run_to("a", "demo:apply");
  node_hold("repair", "nodeName: a");
  ASSERT_TRUE(world.run_until([&] { return world.get(sim::node_holds, "repair").ready(); }));
  EXPECT_EQ(story("a"), "cordon demo:apply demo:config demo:interrupt reboot demo:post-interrupt");
}

TEST_F(NodeHolds, OneTakesTheTurnFromAFailedHolderWhoseRetriesStopMeanwhile) {
  nodes("a");
  fail("demo-apply");
  rebooting();
  settle();
  node_hold("repair", "nodeName: a");
  ASSERT_TRUE(world.run_until([&] { return world.get(sim::node_holds, "repair").ready(); }));
  EXPECT_TRUE(step_pods().empty() || step_pods().at(0).terminating());
  settle();
  EXPECT_TRUE(step_pods().empty());
  mend_and_retry();
  release();
  EXPECT_EQ(story("a"),
            "cordon demo:apply demo:apply demo:config demo:interrupt reboot demo:post-interrupt uncordon");
}

TEST_F(NodeHolds, OneCanHaveANodeThatNeverCameBackFromItsReboot) {
  nodes("a");
  rebooting();
  run_to("a", "demo:interrupt");
  world.run_for(10s);
  world.kubelets().power_off("a");
  node_hold("repair", "nodeName: a");
  world.run_for(30min);
  EXPECT_THAT(readiness(), StartsWith("True"));
  world.kubelets().power_on("a");
  settle();
  release();
  EXPECT_EQ(statuses() + " " + reboots() + " " + cordoned(), "complete 1 ");
}

TEST_F(NodeHolds, UrgentSkipsPoliciesAndIsStillCounted) {
  nodes("a b");
  policy("maxUnavailable: 1, windows: [{start: '01:00', end: '02:00'}]");
  node_hold("repair", "nodeName: a");
  node_hold("fire", "nodeName: b, urgent: true");
  EXPECT_THAT(readiness(), StartsWith("False OutsideWindow"));
  EXPECT_THAT(readiness("fire"), StartsWith("True"));
  world.run_for(1h);
  EXPECT_THAT(readiness(), StartsWith("False BudgetUsed"));
  release("fire");
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(NodeHolds, UrgentStillObeysTheControlPlaneRule) {
  nodes("a b c", {.labels = {{"node-role.kubernetes.io/control-plane", ""}}});
  node_hold("fire", "nodeName: a, urgent: true");
  node_hold("repair", "nodeName: b, urgent: true");
  EXPECT_THAT(readiness(), StartsWith("False ControlPlane"));
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(NodeHolds, TheyGoBeforeSkyhooksAndTheOldestGoesFirst) {
  nodes("a b c");
  policy("maxUnavailable: 0");
  rebooting();
  settle();
  node_hold("older", "nodeName: c");
  settle();
  node_hold("newer", "nodeName: b");
  settle();
  policy("maxUnavailable: 1");
  settle();
  release("older");
  EXPECT_THAT(cordon_order, StartsWith("c b"));
}

TEST_F(NodeHolds, ADeposedLeadersLateGrantIsWithdrawnBeforeAnythingIsEvicted) {
  nodes("a b");
  pod("web", "b");
  policy("maxUnavailable: 1");
  connection->inject([](const kube::Request& request) {
    return sim::Fault{.delay = request.path.ends_with("/nodes/b") ? 20s : 0s};
  });
  node_hold("repair", "nodeName: b");
  world.run_for(1s);
  stop();
  world.cordon("a");
  restart();
  settle();
  EXPECT_EQ(story("b"), "cordon uncordon");
  EXPECT_THAT(events("GrantWithdrawn"), StartsWith("Warning NodeHold/repair: Node b"));
}

}  // namespace
}  // namespace refit::scenarios
