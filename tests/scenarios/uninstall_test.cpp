#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Uninstall : public Scenario {
 protected:
  void install(Text names) {
    nodes(names);
    skyhook(
        "interruptionBudget: {count: 1}, packages: {aa: {interrupt: {type: reboot}, uninstall: {enabled: "
        "true}}}");
    settle();
    forget_stories();
  }

  void request(bool apply) { edit(fmt::format("packages: {{aa: {{uninstall: {{apply: {}}}}}}}", apply)); }
};

TEST_F(Uninstall, KeepsToTheBudgetAndLeavesAnEmptyState) {
  install("a b c");
  request(true);
  run_to("a", "aa:uninstall-interrupt");
  EXPECT_EQ(statuses(), "in_progress waiting waiting");
  EXPECT_THAT(condition("UninstallInProgress"), StartsWith("True"));
  settle();
  EXPECT_EQ(story("c"), "cordon aa:uninstall aa:uninstall-interrupt reboot uncordon");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_EQ(world.node("a").annotation(state_key), "{}");
  EXPECT_EQ(status()["status"].text(), "complete");
  EXPECT_EQ(condition("UninstallInProgress"), "absent");
}

TEST_F(Uninstall, RunsNothingWhereNothingIsInstalled) {
  nodes("a");
  skyhook("packages: {aa: {uninstall: {enabled: true, apply: true}}}");
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Uninstall, CancellingAFailingOneInstallsAgain) {
  install("a");
  fail("aa-uninstall");
  request(true);
  settle();
  EXPECT_THAT(condition("UninstallFailed"), StartsWith("True UninstallPodFailing"));
  request(false);
  settle();
  EXPECT_EQ(story("a"),
            "cordon aa:uninstall aa:apply aa:config aa:interrupt reboot aa:post-interrupt uncordon");
  EXPECT_EQ(condition("UninstallFailed"), "absent");
}

TEST_F(Uninstall, ItsInterruptCannotBeCancelled) {
  install("a");
  request(true);
  run_to("a", "aa:uninstall-interrupt");
  forget_stories();
  request(false);
  settle();
  EXPECT_EQ(story("a"), "reboot aa:apply aa:config aa:interrupt reboot aa:post-interrupt uncordon");
}

TEST_F(Uninstall, CancelledAsItsPodSucceedsTheNewInstallStillReboots) {
  install("a");
  request(true);
  run_to("a", "aa:uninstall");
  stop();
  settle();
  request(false);
  restart();
  settle();
  EXPECT_THAT(story("a"), testing::EndsWith("aa:config aa:interrupt reboot aa:post-interrupt uncordon"));
}

TEST_F(Uninstall, AnInterruptThatIsNoLongerDeclaredEndsAsANoop) {
  install("a");
  fail("interrupt");
  request(true);
  settle();
  mend();
  edit("packages: {aa: {interrupt: null}}");
  settle();
  EXPECT_EQ(story("a"), "cordon aa:uninstall aa:uninstall-interrupt aa:uninstall-interrupt uncordon");
  EXPECT_EQ(entries("a"), "");
}

TEST_F(Uninstall, AHealthyStageFinishesFirst) {
  nodes("a");
  slow("aa-apply", 1min);
  skyhook("packages: {aa: {uninstall: {enabled: true}}}");
  run_to("a", "aa:apply");
  request(true);
  world.run_for(50s);
  EXPECT_EQ(story("a"), "aa:apply");
  settle();
  EXPECT_EQ(story("a"), "aa:uninstall");
}

TEST_F(Uninstall, ADependentThatIsNotInstalledIsBlocked) {
  install("a");
  edit("packages: {aa: {uninstall: {apply: true}}, bb: {dependsOn: {aa: 1.0.0}}}");
  settle();
  EXPECT_EQ(condition("Blocked"),
            "True DependencyUninstalled: package bb is blocked: dependency aa has been uninstalled");
  EXPECT_EQ(story("a"), "cordon aa:uninstall aa:uninstall-interrupt reboot uncordon");
}

using Deletion = Uninstall;

TEST_F(Deletion, UninstallsWithinTheBudgetAndLeavesNoTrace) {
  install("a b");
  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(story("b"), "cordon aa:uninstall aa:uninstall-interrupt reboot uncordon");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_FALSE(world.get(rollouts, "demo"));
  EXPECT_THAT(world.node("a").text(), Not(testing::ContainsRegex("demo|refit|Refit")));
  for (const auto& map : world.list(kube::config_maps)) EXPECT_THAT(map.key(), HasSubstr("/refit-history-"));
  EXPECT_EQ(gauge("skyhook_status"), -1);
}

TEST_F(Deletion, GoesFromAFailingInstallStraightToUninstall) {
  fail("aa-apply");
  install("a");
  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(story("a"), "aa:uninstall aa:uninstall-interrupt reboot uncordon");
  EXPECT_FALSE(world.get(rollouts, "demo"));
}

TEST_F(Deletion, DoesNotCallAFailedInstallComplete) {
  nodes("a");
  fail("aa-apply");
  skyhook("packages: {aa: {}}");
  settle();
  world.remove(rollouts, "demo");
  settle();
  EXPECT_THAT(events("State"), Not(HasSubstr("Node/a")));
}

TEST_F(Deletion, UninstallsDependentsFirst) {
  nodes("a");
  skyhook(
      "packages: {aa: {uninstall: {enabled: true}}, bb: {uninstall: {enabled: true}, dependsOn: {aa: "
      "1.0.0}}}");
  settle();
  world.remove(rollouts, "demo");
  run_to("a", "aa:uninstall");
  EXPECT_EQ(entries("a"), "aa|1.0.0 uninstall/in_progress");
}

TEST_F(Deletion, WaitsWhilePausedDisabledOrMalformed) {
  install("a");
  const auto state = world.node("a").annotation(state_key);
  control("pause", true);
  control("disable", true);
  annotate("a", state_key, "{");
  world.remove(rollouts, "demo");
  settle();
  EXPECT_THAT(condition("DeletionBlocked"), StartsWith("True MalformedNodeState"));
  annotate("a", state_key, state);
  settle();
  EXPECT_THAT(condition("DeletionBlocked"), StartsWith("True PausedWithPendingUninstall"));
  control("pause", false);
  settle();
  EXPECT_THAT(condition("DeletionBlocked"), StartsWith("True DisabledWithPendingUninstall"));
  EXPECT_EQ(
      occurrences(events("DeletionBlocked"), named("Warning Skyhook/demo: Cannot delete Skyhook demo: ")), 3);
  EXPECT_EQ(story("a"), "");
  control("disable", false);
  settle();
  EXPECT_FALSE(world.get(rollouts, "demo"));
}

TEST_F(Deletion, RemovesExactlyItsOwnKeysAndConditions) {
  nodes("a");
  annotate("a", "example.com/owner_demo", "kept");
  rebooting();
  skyhook("packages: {aa: {}}", "my-demo");
  settle();
  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(statuses(), "-");
  EXPECT_EQ(condition(kube::nodes, "a", named("skyhook.nvidia.com/demo/NotReady")), "absent");
  EXPECT_EQ(condition(kube::nodes, "a", named("skyhook.nvidia.com/demo/Erroring")), "absent");
  EXPECT_EQ(world.node("a").annotation("example.com/owner_demo"), "kept");
  EXPECT_EQ(statuses("my-demo"), "complete");
}

TEST_F(Deletion, ALaterSkyhookOfTheSameNameAdoptsTheEntries) {
  nodes("a");
  rebooting();
  settle();
  world.remove(rollouts, "demo");
  settle();
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Deletion, IsNotStoppedByAnInvalidSpec) {
  install("a");
  edit("packages: {aa: {version: latest}}");
  world.remove(rollouts, "demo");
  settle();
  EXPECT_FALSE(world.get(rollouts, "demo"));
}

}  // namespace
}  // namespace refit::scenarios
