#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Drift : public Scenario {
 protected:
  Drift() {
    nodes("a b c");
    skyhook("packages: {one: {}, two: {}}");
    settle();
    forget_stories();
    behave("probe", "", [this](sim::Fate& fate) {
      fate.duration = 90s;
      fate.message = "[]";
      starts.push_back(world.now());
    });
  }

  void ask(Text key, Text value) {
    world.patch(rollouts, "demo", fmt::format("metadata: {{annotations: {{refit.dev/{}: {}}}}}", key, value));
  }
  void drift_on(Text node) {
    behave("probe", node, [](sim::Fate& fate) { fate.message = R"(["/etc/motd has other content"])"; });
  }

  std::vector<Instant> starts;
};

TEST_F(Drift, ARequestVerifiesEachPackageOnceWithNoHoldAndBlocksNothing) {
  drift_on("b");
  ask("verify", "first");
  world.run_for(1h);
  restart();
  world.run_for(1h);
  EXPECT_EQ(starts.size(), 6);
  EXPECT_EQ(most_cordoned, 0);
  EXPECT_EQ(condition("Drifted"), "True ChecksFail: b: one: /etc/motd has other content and 1 more");
  EXPECT_EQ(gauge("refit_drifted_nodes"), 1);
  EXPECT_THAT(condition("Ready"), StartsWith("True"));
  EXPECT_THAT(step_pods(), testing::IsEmpty());
}

TEST_F(Drift, WhatWasFoundOutlastsTheRequestUntilThePackageRunsAgain) {
  drift_on("b");
  ask("verify", "first");
  world.run_for(1h);
  ask("verify", "null");
  settle();
  EXPECT_THAT(condition("Drifted"), StartsWith("True"));
  annotate("b", state_key, std::nullopt);
  settle();
  EXPECT_EQ(condition("Drifted"), "absent");
}

TEST_F(Drift, RegularChecksAreSpreadOverTheirInterval) {
  ask("verify-every", "24h");
  world.run_for(48h + 30min);
  ASSERT_EQ(starts.size(), 12);
  EXPECT_GT(starts[5] - starts[0], 1h);
  EXPECT_LT(std::chrono::abs(starts[6] - starts[0] - 24h), 1min);
}

TEST_F(Drift, ACheckThatCannotRunIsNoDriftAndAnIntervalThatCannotBeReadStopsNothing) {
  fail("probe", "a");
  ask("verify", "first");
  world.run_for(1h);
  EXPECT_EQ(condition("Drifted"), "absent");
  EXPECT_THAT(condition("VerifyFailed"), StartsWith("True CannotVerify: a: one: "));
  ask("verify-every", "daily");
  settle();
  EXPECT_THAT(condition("VerifyFailed"), HasSubstr("give a duration of 1m or more"));
  EXPECT_THAT(condition("Ready"), StartsWith("True"));
}

TEST_F(Drift, DeletingTheSkyhookTakesItsRecordsAndPods) {
  ask("verify", "first");
  world.run_for(1h);
  ask("verify", "second");
  world.run_for(10s);
  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(world.node("a").annotation("drift.refit.dev/demo"), "");
  EXPECT_THAT(step_pods(), testing::IsEmpty());
}

}  // namespace
}  // namespace refit::scenarios
