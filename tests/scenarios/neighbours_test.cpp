#include "scenario.hpp"

namespace refit::scenarios {
namespace {

constexpr Text kured_mark = "weave.works/kured-reboot-in-progress";
constexpr Text driver_state = "nvidia.com/gpu-driver-upgrade-state";
constexpr Text excluded = "node.kubernetes.io/exclude-from-external-load-balancers";

class Neighbours : public Scenario {
 protected:
  Neighbours() { nodes("a"); }
};

TEST_F(Neighbours, ANodeThatIsQuarantinedDuringAHoldStaysCordoned) {
  rebooting();
  run_to("a", "demo:config");
  annotate("a", "quarantineHealthEvent", "[]");
  settle();
  EXPECT_EQ(cordoned(), "a");
  EXPECT_EQ(world.node("a").annotation("refit.dev/hold"), "");
  EXPECT_THAT(events("CordonLeft"), HasSubstr("NVSentinel"));
}

TEST_F(Neighbours, NorDoesADrainThatIsGivenUpReturnIt) {
  guarded_pod("db", "a");
  policy("drain: {timeout: 5m, onTimeout: GiveUp}");
  rebooting();
  run_to("a", "cordon");
  annotate("a", "quarantineHealthEvent", "[]");
  world.run_for(7min);
  EXPECT_THAT(events("DrainGivenUp"), HasSubstr("Node a"));
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Neighbours, MarksThatANodeInServiceAlreadyHadClaimNothing) {
  annotate("a", "quarantineHealthEvent", "[]");
  annotate("a", kured_mark, "2025-01-01T00:00:00Z");
  label("a", driver_state, "upgrade-required");
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(Neighbours, NoHoldBeginsWhileKuredHasTheNode) {
  nodes("b");
  annotate("a", kured_mark, "2026-01-01T00:00:00Z");
  world.cordon("a");
  rebooting();
  settle();
  EXPECT_EQ(reboots(), "0 1");
  EXPECT_THAT(condition("WaitingForGate"), StartsWith("True OtherTool: a: kured"));
  annotate("a", kured_mark, std::nullopt);
  settle();
  EXPECT_EQ(reboots(), "1 1");
}

TEST_F(Neighbours, NoStepStartsWhileTheGpuOperatorIsAtWork) {
  rebooting();
  run_to("a", "demo:config");
  label("a", driver_state, "pod-restart-required");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:apply demo:config");
  label("a", driver_state, "upgrade-done");
  run_to("a", "demo:post-interrupt");
  // It found the node cordoned, so it will not uncordon it.
  label("a", driver_state, "validation-required");
  settle();
  EXPECT_EQ(cordoned(), "a");
  label("a", driver_state, "upgrade-done");
  settle();
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Neighbours, AnotherToolsConditionsAreLeftAlone) {
  world.patch(kube::nodes, "a", R"(status: {conditions: [{type: Ready, status: 'True'},
      {type: MaintenanceInProgress, status: 'True', reason: Repair}, {type: Drained, status: 'False', reason: Repair}]})",
              sim::Part::Status);
  rebooting();
  settle();
  EXPECT_EQ(condition(kube::nodes, "a", "MaintenanceInProgress"), "True Repair: ");
  EXPECT_EQ(condition(kube::nodes, "a", "Drained"), "False Repair: ");
}

TEST_F(Neighbours, APolicysLabelsComeAndGoWithTheCordon) {
  label("a", "managed", "yes");
  label("a", "empty", "");
  policy(fmt::format("hold: {{labels: {{{}: '', managed: 'no', empty: full, theirs: ours}}}}", excluded));
  rebooting();
  run_to("a", "cordon");
  EXPECT_TRUE(world.node("a").labels().contains(excluded));
  EXPECT_EQ(world.node("a").label("managed"), "no");
  label("a", "theirs", "changed");
  restart();
  settle();
  const auto labels = world.node("a").labels();
  EXPECT_FALSE(labels.contains(excluded));
  EXPECT_THAT(labels,
              testing::IsSupersetOf(StringMap{{"managed", "yes"}, {"empty", ""}, {"theirs", "changed"}}));
}

TEST_F(Neighbours, ALabelThatWorkSelectsNodesByIsNotSet) {
  policy("hold: {labels: {busy: 'yes'}}");
  rebooting("nodeSelectors: {matchExpressions: [{key: busy, operator: DoesNotExist}]}");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_THAT(events("HoldLabelSkipped"), HasSubstr("spec.hold.labels: busy"));
}

TEST_F(Neighbours, ALabelOfRefitsOwnIsRefused) {
  policy("hold: {labels: {refit.dev/busy: 'yes'}}");
  settle();
  EXPECT_THAT(condition(sim::maintenance_policies, "fleet", "Ready"), StartsWith("False InvalidSpec"));
}

TEST_F(Neighbours, AQuarantineThatEndsAndComesAgainIsANewOne) {
  annotate("a", "quarantineHealthEvent", "[]");
  rebooting();
  run_to("a", "demo:apply");
  annotate("a", "quarantineHealthEvent", std::nullopt);
  run_to("a", "demo:interrupt");
  annotate("a", "quarantineHealthEvent", "[]");
  settle();
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Neighbours, NoDrainIsGivenUpUnderKuredWhichWouldLeaveTheCordon) {
  guarded_pod("db", "a");
  policy("drain: {timeout: 5m, onTimeout: GiveUp}");
  rebooting();
  run_to("a", "cordon");
  annotate("a", kured_mark, "2026-01-01T00:00:00Z");
  world.run_for(7min);
  annotate("a", kured_mark, std::nullopt);
  world.run_for(10s);
  EXPECT_EQ(story("a"), "cordon uncordon");
}

}  // namespace
}  // namespace refit::scenarios
