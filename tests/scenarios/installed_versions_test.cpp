// A node has one installed version of a package, and an attempt at another makes it unknown.
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class InstalledVersions : public Scenario {
 protected:
  void install(Text names, Text version = "1.0.0") {
    nodes(names);
    skyhook(fmt::format(R"({}, packages: {{demo: {{version: {}, interrupt: {{type: reboot}},
        uninstall: {{enabled: true}}}}}})",
                        one_at_a_time, version));
    settle();
    forget_stories();
  }

  void change(Text package) {
    forget_stories();
    edit(fmt::format("packages: {{demo: {{{}}}}}", package));
    settle();
  }

  void fail_to_upgrade() {
    fail("demo-upgrade");
    change("version: 2.0.0");
    mend();
  }

  // Node "a" with these entries, and a record as releases that noted no attempts wrote it.
  void inherit(const std::vector<std::array<Text, 3>>& entries) {
    json::object state;
    json::object record{{"version", 1}};
    for (const auto& [version, stage, outcome] : entries) {
      const auto key = fmt::format("demo|{}", version);
      state[key] = json::object{{"name", "demo"},
                                {"version", version},
                                {"image", "example.com/demo"},
                                {"stage", stage},
                                {"state", outcome}};
      object_at(record, {"packages"})[key] =
          mapping(stage == "upgrade" ? "owesOwnInterrupt: true" : "config: {}, interruptId: old-2");
    }
    nodes("a", {.annotations = {{state_key, to_text(state)}, {"refit.dev/packages_demo", to_text(record)}}});
  }

  static constexpr Text install_under_the_hold =
      "demo:apply demo:config demo:interrupt reboot demo:post-interrupt uncordon";
  static constexpr Text one_uninstall = "cordon demo:uninstall demo:uninstall-interrupt reboot uncordon";
};

TEST_F(InstalledVersions, GoingBackFromAFailedUpgradeInstallsAgainBeforeTheRelease) {
  install("a b");
  fail_to_upgrade();
  ASSERT_EQ(statuses(), "erroring waiting");
  change("version: 1.0.0");
  EXPECT_EQ(story("a"), install_under_the_hold);
  EXPECT_EQ(story("b"), "");
  EXPECT_EQ(entries("a"), "demo|1.0.0 post-interrupt/complete");
  EXPECT_EQ(statuses(), "complete complete");
}

TEST_F(InstalledVersions, GoingBackBeforeTheUpgradeHasBegunRunsNothing) {
  install("a");
  guarded_pod("db", "a");
  change("version: 2.0.0");
  change("version: 1.0.0");
  EXPECT_EQ(story("a"), "uncordon");
}

TEST_F(InstalledVersions, AnAttemptCountsThoughItsEntryIsDeletedAndTheNodeWasDeselected) {
  install("a");
  const auto before = world.node("a").annotation(state_key);
  fail_to_upgrade();
  edit("nodeSelectors: {matchLabels: {pool: none}}");
  settle();
  annotate("a", state_key, before);
  change("version: 1.0.0");
  edit("nodeSelectors: {matchLabels: null}");
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(InstalledVersions, ALoweredVersionIsInstalledAfterAnUninstallThoughTheNodeOnceHadIt) {
  install("a");
  fail_to_upgrade();
  change("uninstall: {apply: true}");
  EXPECT_EQ(entries("a"), "");
  change("version: 1.0.0, uninstall: {apply: false}");
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(InstalledVersions, AnUninstallAlsoEmptiesTheNodesThatAnUpgradeNeverReached) {
  install("a b");
  fail_to_upgrade();
  change("uninstall: {apply: true}");
  EXPECT_EQ(story("b"), one_uninstall);
  EXPECT_EQ(entries("b"), "");
}

TEST_F(InstalledVersions, SoDoesADeletion) {
  install("a b");
  fail_to_upgrade();
  forget_stories();
  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(story("b"), one_uninstall);
  EXPECT_FALSE(world.get(rollouts, "demo"));
}

TEST_F(InstalledVersions, WhatIsHalfUninstalledIsNotUpgraded) {
  install("a");
  fail("demo-uninstall");
  change("uninstall: {apply: true}");
  change("version: 2.0.0, uninstall: {apply: false}");
  EXPECT_EQ(story("a"), install_under_the_hold);
  EXPECT_EQ(entries("a"), "demo|2.0.0 post-interrupt/complete");
}

TEST_F(InstalledVersions, GoingBackFromAFailedDowngradeOrRespellingRunsAgain) {
  install("a", "2.0.0");
  fail("demo-apply");
  change("version: '2.0'");
  mend();
  change("version: 2.0.0");
  EXPECT_EQ(story("a"), install_under_the_hold);
  fail("demo-apply");
  change("version: 1.0.0");
  change("version: 2.0.0");
  EXPECT_THAT(story("a"), StartsWith("demo:upgrade demo:config demo:interrupt reboot"));
}

TEST_F(InstalledVersions, AnotherVersionsPodThatLandsLateIsAnAttemptToo) {
  install("a");
  std::string late;
  connection->inject([&](const kube::Request& request) {
    if (!request.path.ends_with(runs_path) || !request.body_text().contains("demo-upgrade"))
      return sim::Fault();
    late = request.body_text();
    return sim::Fault::refuse(500);
  });
  edit("packages: {demo: {version: 2.0.0}}");
  ASSERT_TRUE(world.run_until([&] { return !late.empty(); }, 5min));
  change("version: 1.0.0");
  forget_stories();
  world.apply(late);
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(InstalledVersions, AnInheritedDowngradeThatHasFinishedRunsNothing) {
  inherit({{"1.0.0", "post-interrupt", "complete"}, {"2.0.0", "post-interrupt", "complete"}});
  rebooting();
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(InstalledVersions, AnInheritedUpgradeIsCarriedOn) {
  inherit({{"1.0.0", "post-interrupt", "complete"}, {"2.0.0", "upgrade", "in_progress"}});
  skyhook("packages: {demo: {version: 2.0.0, interrupt: {type: reboot}}}");
  settle();
  EXPECT_EQ(story("a"), "cordon demo:upgrade demo:config demo:interrupt reboot demo:post-interrupt uncordon");
}

TEST_F(InstalledVersions, AnInheritedUpgradeThatFailedIsAnAttempt) {
  inherit({{"1.0.0", "post-interrupt", "complete"}, {"2.0.0", "upgrade", "erroring"}});
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
}

}  // namespace
}  // namespace refit::scenarios
