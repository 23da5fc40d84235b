#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

class Repairs : public FleetPlugin {
 protected:
  static std::string trigger() {
    return own_object(
        "Trigger", "gpu",
        "when: {condition: {type: Ill, status: 'True', for: 1h}}, attempts: [{commands: [{exec: {command: "
        "[reset]}}]}, {commands: [{reboot: {}}]}]");
  }
  void make_ill(std::string_view node) {
    world.api().edit(kube::nodes, node, "monitor", [&](json::object& content) {
      sim::set_condition(content, "Ill", "True", format_time(world.now()));
    });
  }
};

TEST_F(Repairs, PlanShowsTheFirstAttemptOnEachIllNode) {
  make_ill("b");
  world.apply(trigger());
  const Ran ran = run("plan");
  EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("Trigger/gpu exec"));
  EXPECT_THAT(ran.out, testing::Not(HasSubstr("gpu exec, reboot")));
  EXPECT_THAT(ran.out + ran.err, HasSubstr("takes the next attempt of Trigger gpu to clear its cause"));
}

TEST_F(Repairs, PlanTakesUpAFileThatAHostHasReportedAndShowsReleaseCommands) {
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    sim::answer_probe(
        launch, {launch.node() == "a" ? host::Sign::Present : host::Sign::Absent, "the host has /ill"}, fate);
  });
  set_policy(
      "windows: [{start: '22:00', end: '23:00'}], release: {commands: [{exec: {command: [burn-in]}}]}");
  world.apply(
      own_object("Trigger", "kernel", "when: {hostFile: /ill}, attempts: [{commands: [{reboot: {}}]}]"));
  operate(1min);
  const Ran ran = run("plan");
  EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, testing::AllOf(HasSubstr("Trigger/kernel reboot"), HasSubstr("Release/check exec"),
                                      HasSubstr("22:00")));
}

TEST_F(Repairs, WhyAndRolloutStatusTellOfANodeThatNeedsAPersonAndOneCommandAnswers) {
  make_ill("b");
  world.apply(trigger());
  operate(10min);
  EXPECT_THAT(run("why b").out, HasSubstr("Trigger/gpu: waiting (Noticed)"));
  EXPECT_THAT(run("node return b").err, HasSubstr("does not wait for a person"));
  operate(2h);
  EXPECT_THAT(run("why b").out,
              testing::AllOf(HasSubstr("failed (NeedsPerson)"), HasSubstr("kubectl refit node return b")));
  EXPECT_THAT(run("rollout status trigger/gpu").err, HasSubstr("has failed on 1 node"));
  const int reboots = world.reboots("b");
  EXPECT_EQ(run("node retry b").code, 0);
  operate(2h);
  EXPECT_EQ(world.reboots("b"), reboots + 1);
  EXPECT_THAT(run("node return .* -y").out, HasSubstr("Returning 1 node"));
  operate(1min);
  EXPECT_FALSE(world.node("b").cordoned());
  EXPECT_EQ(run("rollout status trigger/gpu").code, 0);
}

TEST_F(Repairs, VerifyListsDriftAndTheNodesThatItHadToSkip) {
  change_demo("interruptionBudget: {percent: 100}");
  operate(20min);
  hold("c");
  operate(1min);
  std::string answer = R"(["/etc/motd has other content\u001b[2J"])";
  world.behave([&](const sim::Launch& launch, sim::Fate& fate) {
    fate = {.duration = 1s, .message = launch.node() == "b" ? answer : "[]"};
  });
  const Ran ran = run("verify demo");
  EXPECT_EQ(ran.code, 2) << ran.err;
  EXPECT_THAT(ran.out, testing::AllOf(HasSubstr(": /etc/motd has other content\\x1b[2J\n"),
                                      HasSubstr("c: skipped: it is held\n"),
                                      HasSubstr("1 of 2 verified has drifted")));
  EXPECT_EQ(world.get(rollouts, "demo").annotation("refit.dev/verify"), "");
  EXPECT_THAT(run("why b").out, HasSubstr("Drift from"));
  answer = "[]";
  EXPECT_EQ(run("verify demo").code, 0);
}

TEST_F(Repairs, VerifyFailsIfNoOperatorAnswers) {
  const Ran ran = run("verify demo --timeout 5s");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, HasSubstr("could not be verified"));
}

}  // namespace
}  // namespace refit::cli
