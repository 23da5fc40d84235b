#include "scenario.hpp"

namespace refit::scenarios {
namespace {

using Versions = Scenario;

TEST_F(Versions, AnUpgradeKeepsToTheBudget) {
  nodes("a b c d");
  rebooting(one_at_a_time);
  settle();
  forget_stories();
  edit("packages: {demo: {version: 2.0.0}}");
  run_to("a", "demo:config");
  EXPECT_EQ(statuses(), "in_progress waiting waiting waiting");
  EXPECT_EQ(entries("b"), "demo|1.0.0 post-interrupt/complete");
  settle();
  EXPECT_EQ(story("d"), "cordon demo:upgrade demo:config demo:interrupt reboot demo:post-interrupt uncordon");
  EXPECT_EQ(entries("d"), "demo|2.0.0 post-interrupt/complete");
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(Versions, AnUpgradeReplacesAFailingInstall) {
  nodes("a");
  fail("aa-apply");
  skyhook("packages: {aa: {configMap: {k: v}}}");
  settle();
  edit("packages: {aa: {version: 1.0.1}}");
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:upgrade aa:config");
  EXPECT_EQ(entries("a"), "aa|1.0.1 config/complete");
  EXPECT_FALSE(world.get(kube::config_maps, "skyhook/demo-aa-1.0.0"));
}

TEST_F(Versions, ALowerOrRespelledOneIsAFreshInstall) {
  nodes("a");
  skyhook("packages: {aa: {version: 2.0.0}, bb: {version: 1.2.0}}");
  settle();
  forget_stories();
  edit("packages: {aa: {version: 1.0.0}, bb: {version: '1.2'}}");
  settle();
  EXPECT_EQ(story("a"), "aa:apply bb:apply aa:config bb:config");
  EXPECT_THAT(entries("a"), StartsWith("aa|1.0.0 config/complete, aa|2.0.0 config/complete"));
}

TEST_F(Versions, GoingBackUpAfterADowngradeUpgradesAgain) {
  nodes("a");
  skyhook("packages: {aa: {version: 2.0.0}}");
  settle();
  edit("packages: {aa: {version: 1.0.0}}");
  settle();
  forget_stories();
  edit("packages: {aa: {version: 2.0.0}}");
  settle();
  EXPECT_EQ(story("a"), "aa:upgrade aa:config");
  EXPECT_EQ(entries("a"), "aa|2.0.0 config/complete");
}

TEST_F(Versions, ARemovedPackageLeavesItsEntryAndNothingElse) {
  nodes("a");
  fail("aa-config");
  skyhook("packages: {aa: {configMap: {k: v}}, bb: {}}");
  settle();
  edit("packages: {aa: null}");
  settle();
  EXPECT_EQ(entries("a"), "aa|1.0.0 config/erroring, bb|1.0.0 config/complete");
  EXPECT_EQ(statuses(), "complete");
  EXPECT_THAT(condition(kube::nodes, "a", named("skyhook.nvidia.com/demo/Erroring")), StartsWith("False"));
  EXPECT_TRUE(step_pods().empty());
  EXPECT_FALSE(world.get(kube::config_maps, "skyhook/demo-aa-1.0.0"));
}

TEST_F(Versions, AnEditThatNeedsNoWorkIsObservedAndRerunsNothing) {
  nodes("a");
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(status()["observedGeneration"].integer(), first_generation);
  edit("packages: {aa: {image: example.com/mirror, env: [{name: A, value: b}]}}");
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config");
  EXPECT_EQ(status()["observedGeneration"].integer(), first_generation + 1);
}

class ConfigChanges : public Scenario {
 protected:
  void install(Text names) {
    nodes(names);
    skyhook(R"(interruptionBudget: {count: 1}, packages: {aa: {interrupt: {type: reboot},
        configMap: {boot.conf: one, note: one}, configInterrupts: {'*.conf': {type: reboot}}}})");
  }

  void change(Text files) { edit(fmt::format("packages: {{aa: {{configMap: {}}}}}", files)); }
  std::string live(Text key) {
    return world.get(kube::config_maps, "skyhook/demo-aa-1.0.0")["data"][key].string();
  }
  std::string updates() { return to_text(status()["configUpdates"].value()); }

  std::string story_of_change(Text files) {
    settle();
    forget_stories();
    change(files);
    settle();
    return story("a");
  }
};

TEST_F(ConfigChanges, AMatchingKeyInterruptsWithinTheBudget) {
  install("a b c");
  EXPECT_EQ(story_of_change("{boot.conf: two}"),
            "cordon aa:config aa:interrupt reboot aa:post-interrupt uncordon");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_EQ(reboots(), "2 2 2");
  EXPECT_EQ(updates(), R"({"aa":["boot.conf"]})");
}

TEST_F(ConfigChanges, AnyOtherKeyOnlyRerunsConfigAndLaterInstallsStillInterrupt) {
  install("a");
  EXPECT_EQ(story_of_change("{note: two}"), "aa:config");
  EXPECT_EQ(entries("a"), "aa|1.0.0 config/complete");
  nodes("b");
  settle();
  EXPECT_EQ(story("b"), "cordon aa:apply aa:config aa:interrupt reboot aa:post-interrupt uncordon");
  EXPECT_EQ(story("a"), "");
}

TEST_F(ConfigChanges, AnUninstallAfterOneStillUsesThePackagesOwnInterrupt) {
  install("a");
  story_of_change("{note: two}");
  edit("packages: {aa: {uninstall: {enabled: true, apply: true}}}");
  settle();
  EXPECT_EQ(story("a"), "cordon aa:uninstall aa:uninstall-interrupt reboot uncordon");
}

TEST_F(ConfigChanges, AnUpgradeClearsTheKeysAndUsesThePackagesOwnInterrupt) {
  install("a");
  story_of_change("{note: two}");
  edit("packages: {aa: {version: 2.0.0}}");
  settle();
  EXPECT_EQ(reboots(), "2");
  EXPECT_EQ(updates(), "null");
}

TEST_F(ConfigChanges, ARemovedKeyCountsAsChanged) {
  install("a");
  EXPECT_EQ(story_of_change("{note: null}"), "aa:config");
  EXPECT_EQ(updates(), R"({"aa":["note"]})");
}

TEST_F(ConfigChanges, AFirstOrEmptiedConfigMapRerunsConfig) {
  nodes("a");
  skyhook("packages: {aa: {}}");
  EXPECT_EQ(story_of_change("{k: v}"), "aa:config");
  EXPECT_EQ(story_of_change("null"), "aa:config");
  EXPECT_EQ(status()["observedGeneration"].integer(), first_generation + 2);
}

TEST_F(ConfigChanges, OneIsHeldWhileANodeIsMakingProgress) {
  install("a");
  run_to("a", "aa:interrupt");
  change("{note: two}");
  world.run_for(30s);
  EXPECT_EQ(live("note"), "one");
  EXPECT_FALSE(status()["observedGeneration"]);
  settle();
  EXPECT_EQ(live("note"), "two");
  EXPECT_THAT(story("a"), testing::ContainsRegex("aa:post-interrupt .*aa:config"));
  EXPECT_EQ(status()["observedGeneration"].integer(), first_generation + 1);
}

TEST_F(ConfigChanges, ASlidingBudgetStartsNoNodeWithTheOldFiles) {
  nodes("a b c d");
  slow("aa-apply", 1min, "a");
  slow("aa-apply", 3min, "b");
  skyhook("interruptionBudget: {count: 2}, packages: {aa: {configMap: {note: one}}}");
  world.run_for(20s);
  change("{note: two}");
  world.run_for(10min);
  EXPECT_EQ(statuses(), "complete complete complete complete");
  EXPECT_EQ(story("c"), "aa:apply aa:config");
  EXPECT_EQ(story("d"), "aa:apply aa:config");
}

TEST_F(ConfigChanges, ANodeThatHasNotBegunThePackageDoesNotHoldOne) {
  install("a");
  stop();
  guarded_pod("db", "a");
  edit("packages: {bb: {}}");
  restart();
  story_of_change("{boot.conf: two}");
  EXPECT_EQ(live("boot.conf"), "two");
  free_pod("db");
  settle();
  EXPECT_EQ(reboots(), "1");
}

TEST_F(ConfigChanges, ABlockedNodeDoesNotHoldOneAndCatchesUpOnAllItMissed) {
  install("a b");
  settle();
  label("b", ignore_key, "true");
  EXPECT_THAT(story_of_change("{boot.conf: two}"), HasSubstr("reboot"));
  EXPECT_EQ(story_of_change("{note: two}"), "aa:config");
  label("b", ignore_key, {});
  settle();
  EXPECT_EQ(story("b"), "cordon aa:config aa:interrupt reboot aa:post-interrupt uncordon");
}

TEST_F(ConfigChanges, AFailureInAnyStageTakesOneAndRetriesThatStage) {
  fail("aa-apply");
  install("a");
  settle();
  mend();
  change("{note: mended}");
  world.run_for(20s);
  EXPECT_EQ(live("note"), "mended");
  EXPECT_EQ(story("a"), "cordon aa:apply aa:apply aa:config aa:interrupt");
}

TEST_F(ConfigChanges, NodesThatNeverAppliedStillStartAtApply) {
  fail("aa-config");
  install("a b");
  settle();
  EXPECT_EQ(statuses(), "erroring waiting");
  mend();
  change("{note: mended}");
  settle();
  EXPECT_EQ(story("a"), "cordon aa:apply aa:config aa:config aa:interrupt reboot aa:post-interrupt uncordon");
  EXPECT_EQ(story("b"), "cordon aa:apply aa:config aa:interrupt reboot aa:post-interrupt uncordon");
}

TEST_F(ConfigChanges, AFixJoinsTheKeysOfTheChangeThatFailed) {
  install("a");
  settle();
  fail("aa-config");
  change("{boot.conf: two}");
  settle();
  mend();
  change("{note: mended}");
  settle();
  EXPECT_EQ(updates(), R"({"aa":["boot.conf","note"]})");
  EXPECT_EQ(reboots(), "2");
}

TEST_F(ConfigChanges, ADeletedConfigMapComesBackAndRerunsNothing) {
  install("a");
  settle();
  forget_stories();
  world.remove(kube::config_maps, "skyhook/demo-aa-1.0.0");
  settle();
  EXPECT_EQ(live("note"), "one");
  EXPECT_EQ(story("a"), "");
}

}  // namespace
}  // namespace refit::scenarios
