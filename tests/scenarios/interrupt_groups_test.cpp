#include "model/package_pod.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

constexpr Text reboot = "type: reboot";
constexpr Text shared_reboot =
    "cordon aa:apply aa:config bb:apply bb:config aa:interrupt reboot aa:post-interrupt bb:post-interrupt "
    "uncordon";
constexpr Text first_alone = "aa:interrupt reboot aa:post-interrupt";

// With equal priorities, the Skyhooks go by name. Each has one package, named as it is.
class Groups : public Scenario, public testing::WithParamInterface<const char*> {
 protected:
  Groups() {
    settings.agent_protocol = GetParam();
    stop();
  }

  void set_group(Text name, Text group) {
    world.patch(rollouts, name,
                fmt::format("metadata: {{annotations: {{refit.dev/interrupt-group: {}}}}}", group));
  }

  void member(Text name, Text interrupt = reboot, Text more_spec = "") {
    skyhook(fmt::format("packages: {{{}: {{interrupt: {{{}}}}}}}, {}", name, interrupt, more_spec), name);
    set_group(name, "boot");
  }

  void start_pair(Text first = reboot, Text second = reboot) {
    nodes("a");
    member("aa", first);
    member("bb", second);
    restart();
  }

  // The services of each interrupt that has been started, or else its type.
  std::vector<std::string> interrupts() {
    std::vector<std::string> found;
    for (const auto& launch : world.kubelets().launches()) {
      if (launch.name() != "interrupt" || launch.attempt > 0) continue;
      const auto text = to_text(launch.pod["spec"].value());
      for (const auto& [name, interrupt] : known_) {
        if (text.contains(model::interrupt_payload(interrupt))) found.push_back(name);
      }
    }
    return found;
  }

  void expect_finished(Text expected_reboots) {
    world.run_for(20min);
    settle();
    EXPECT_EQ(status("aa")["status"].text(), "complete");
    EXPECT_EQ(status("bb")["status"].text(), "complete");
    EXPECT_EQ(reboots(), expected_reboots);
    EXPECT_EQ(cordoned(), "");
  }

 private:
  using enum model::InterruptType;
  std::map<std::string, model::Interrupt> known_{{"all", {RestartAllServices}},
                                                 {"cron", {Service, {"cron"}}},
                                                 {"ssh", {Service, {"ssh"}}},
                                                 {"cron ssh", {Service, {"cron", "ssh"}}}};
};

INSTANTIATE_TEST_SUITE_P(Protocol, Groups, testing::Values("visits", "stages"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(Groups, ConfigureInOrderAndShareOneReboot) {
  start_pair();
  expect_finished("1");
  EXPECT_EQ(story("a"), shared_reboot);
}

TEST_P(Groups, OfDifferentNamesShareNothing) {
  start_pair();
  set_group("bb", "other");
  expect_finished("2");
}

TEST_P(Groups, TheStrongestMemberRunsTheInterrupt) {
  start_pair("type: service, services: [cron]");
  member("cc", "type: noop");
  expect_finished("1");
  EXPECT_THAT(story("a"), EndsWith("cc:config bb:interrupt reboot bb:post-interrupt aa:post-interrupt "
                                   "cc:post-interrupt uncordon"));
}

TEST_P(Groups, ServicesAreMerged) {
  start_pair("type: service, services: [ssh]", "type: service, services: [cron]");
  expect_finished("0");
  EXPECT_THAT(interrupts(), ElementsAre("cron ssh"));
}

TEST_P(Groups, RestartAllServicesDoesNotStandInForANamedOne) {
  start_pair("type: service, services: [ssh]", "type: restartAllServices");
  expect_finished("0");
  EXPECT_THAT(interrupts(), ElementsAre("all", "ssh"));
}

TEST_P(Groups, AServiceThatIsAddedMeanwhileGetsARestartOfItsOwn) {
  slow("interrupt", 20s);
  start_pair("type: service, services: [ssh]", "type: service, services: [ssh]");
  run_to("a", "aa:interrupt");
  edit("packages: {bb: {interrupt: {services: [cron]}}}", "bb");
  expect_finished("0");
  EXPECT_THAT(interrupts(), ElementsAre("ssh", "cron"));
}

TEST_P(Groups, AServiceThatFailsIsLeftToItsOwner) {
  const auto merged = model::interrupt_payload({model::InterruptType::Service, {"cron", "ssh"}});
  world.behave([&](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.name() == "interrupt" && to_text(launch.pod["spec"].value()).contains(merged))
      fate.exit_code = 1;
  });
  start_pair("type: service, services: [ssh]", "type: service, services: [cron]");
  expect_finished("0");
  EXPECT_THAT(interrupts(), ElementsAre("cron ssh", "ssh", "cron"));
}

TEST_P(Groups, AVersionThatComesDuringTheRebootGetsAnother) {
  start_pair();
  run_to("a", "aa:interrupt");
  edit("packages: {bb: {version: 2.0.0}}", "bb");
  expect_finished("2");
  EXPECT_THAT(story("a"), EndsWith("bb:upgrade bb:config bb:interrupt reboot bb:post-interrupt uncordon"));
}

TEST_P(Groups, ARerunThatOthersRelyOnReallyReboots) {
  nodes("a");
  member("aa");
  restart();
  settle();
  stop();
  annotate("a", api.node_state("aa"), std::nullopt);
  member("bb");
  restart();
  expect_finished("2");
}

TEST_P(Groups, ASharedRebootReappliesNoMember) {
  settings.reapply_on_reboot = true;
  start_pair();
  expect_finished("1");
  EXPECT_EQ(story("a"), shared_reboot);
}

TEST_P(Groups, AnOperatorThatLivesForOneWriteAtATimeRebootsOnce) {
  start_pair();
  for (int lives = 0; lives < 300; ++lives) {
    connection->kill_after_writes(1);
    if (!world.run_until([&] { return connection->dead(); }, 5min)) break;
    world.run_for(1s);
    restart();
  }
  expect_finished("1");
  EXPECT_EQ(story("a"), shared_reboot);
}

TEST_P(Groups, TheFirstMembersBudgetPacesTheFleet) {
  nodes("a b c");
  member("aa", reboot, one_at_a_time);
  member("bb", reboot, all_at_once);
  restart();
  expect_finished("1 1 1");
  EXPECT_EQ(most_cordoned, 1);
}

TEST_P(Groups, AMemberJoinsNoMoreNodesThanItsBatchHas) {
  nodes("a b");
  slow("bb-apply", 8min);
  member("aa", reboot, all_at_once);
  member("bb", reboot, one_at_a_time);
  restart();
  world.run_for(4min);
  EXPECT_EQ(statuses("bb"), "in_progress waiting");
  EXPECT_THAT(condition("WaitingForGate", "aa"),
              HasSubstr(named("a: Skyhook/bb of interrupt group boot runs its stages first")));
  EXPECT_THAT(condition("WaitingForGate", "aa"),
              HasSubstr(named("b: Skyhook/bb of interrupt group boot has yet to pick the node, and is waited "
                              "for until 2026-01-01T00:05")));
  expect_finished("1 2");
}

TEST_P(Groups, AMembersProtectedPodHoldsUpOnlyItsOwnWork) {
  nodes("a");
  pod("job", "a", "", "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]");
  member("aa");
  member("bb", reboot, "podNonInterruptLabels: {matchLabels: {app: job}}");
  restart();
  world.run_for(20min);
  EXPECT_EQ(story("a"), fmt::format("cordon aa:apply aa:config {}", first_alone));
  world.remove(kube::pods, "default/job");
  expect_finished("2");
}

TEST_P(Groups, AMembersServiceIsNotRestartedUnderAPodThatItProtects) {
  nodes("a");
  slow("bb-apply", 1min);
  member("aa", "type: service, services: [ssh]", "podNonInterruptLabels: {matchLabels: {app: job}}");
  member("bb", "type: service, services: [cron]");
  restart();
  run_to("a", "bb:apply");
  edit("priority: 1", "bb");
  pod("job", "a", "", "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]");
  world.run_for(10min);
  EXPECT_THAT(interrupts(), ElementsAre("cron"));
  world.remove(kube::pods, "default/job");
  expect_finished("0");
  EXPECT_THAT(interrupts(), ElementsAre("cron", "ssh"));
}

class GroupsWithAFailure : public Groups {
 protected:
  void expect_passed_over(Text failing, Text other) {
    settings.jobs.retries = 0;
    fail(fmt::format("{}-apply", failing));
    start_pair();
    world.run_for(4min);
    EXPECT_EQ(reboots(), "0");
    EXPECT_THAT(condition("WaitingForGate", other),
                HasSubstr(fmt::format("/{} of interrupt group boot is failing", failing)));
    world.run_for(10min);
    EXPECT_EQ(statuses(other), "complete");
    EXPECT_EQ(statuses(failing), "erroring");
    EXPECT_EQ(cordoned(), "a");
    mend_and_retry();
    expect_finished("2");
  }
};

INSTANTIATE_TEST_SUITE_P(Protocol, GroupsWithAFailure, testing::Values("visits", "stages"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(GroupsWithAFailure, GoOnWithoutALaterMember) { expect_passed_over("bb", "aa"); }

TEST_P(GroupsWithAFailure, GoOnWithoutAnEarlierMember) { expect_passed_over("aa", "bb"); }

TEST_P(GroupsWithAFailure, StillShareIfItIsSoonMended) {
  fail("bb-apply");
  start_pair();
  world.run_for(1min);
  mend_and_retry();
  expect_finished("1");
}

TEST_P(GroupsWithAFailure, LetAMendedMemberPastOneThatStillFails) {
  fail("aa-apply");
  fail("bb-apply");
  start_pair();
  world.run_for(30min);
  mend_and_retry();
  fail("aa-apply");
  world.run_for(30min);
  EXPECT_EQ(statuses("bb"), "complete");
  EXPECT_EQ(statuses("aa"), "erroring");
}

TEST_P(Groups, APausedMemberIsWaitedForOnlyForAWhile) {
  nodes("a b");
  member("aa");
  member("bb");
  control("pause", true, "aa");
  restart();
  world.run_for(4min);
  EXPECT_EQ(cordon_order, "");
  EXPECT_THAT(condition("WaitingForGate", "bb"), HasSubstr("/aa of interrupt group boot is paused"));
  world.run_for(4min);
  EXPECT_EQ(statuses("bb"), "complete complete");
  control("pause", false, "aa");
  expect_finished("2 2");
}

TEST_P(Groups, AMemberThatIsPausedPartWayKeepsTheCordonButNotTheTurn) {
  start_pair();
  run_to("a", "bb:apply");
  control("pause", true, "bb");
  world.run_for(10min);
  EXPECT_EQ(statuses("aa"), "complete");
  EXPECT_EQ(cordoned(), "a");
  control("pause", false, "bb");
  expect_finished("2");
}

TEST_P(Groups, AMemberThatTurnsInvalidIsWaitedForOnlyForAWhile) {
  start_pair();
  run_to("a", "bb:apply");
  edit("packages: {bb: {version: latest}}", "bb");
  world.run_for(10min);
  EXPECT_EQ(statuses("aa"), "complete");
  EXPECT_EQ(cordoned(), "a");
}

TEST_P(Groups, ADisabledMemberIsNotWaitedFor) {
  start_pair();
  run_to("a", "bb:apply");
  control("disable", true, "bb");
  world.run_for(2min);
  EXPECT_EQ(statuses("aa"), "complete");
}

TEST_P(Groups, ADeletedMemberIsNotWaitedFor) {
  start_pair();
  run_to("a", "bb:apply");
  world.remove(rollouts, "bb");
  world.run_for(2min);
  EXPECT_THAT(story("a"), EndsWith(fmt::format("{} uncordon", first_alone)));
}

TEST_P(Groups, AMemberThatLeavesPartWayFinishesByItself) {
  start_pair();
  run_to("a", "bb:apply");
  set_group("bb", "null");
  expect_finished("2");
}

TEST_P(Groups, ASkyhookBetweenTwoMembersKeepsItsPlace) {
  start_pair();
  skyhook("packages: {ab: {}}", "ab");
  expect_finished("2");
  const auto told = story("a");
  EXPECT_LT(told.find("aa:post-interrupt"), told.find("ab:apply")) << told;
  EXPECT_LT(told.find("ab:config"), told.find("bb:apply")) << told;
}

TEST_P(Groups, OtherSkyhooksWaitUntilEveryMemberIsThrough) {
  start_pair();
  skyhook("packages: {zz: {}}", "later");
  run_to("a", "bb:apply");
  skyhook("priority: 1, packages: {yy: {}}", "earlier");
  expect_finished("1");
  const auto told = story("a");
  EXPECT_LT(told.find("bb:post-interrupt"), told.find("yy:apply")) << told;
  EXPECT_THAT(told, EndsWith("yy:config zz:apply zz:config"));
}

TEST_P(Groups, SequencingAllStillHoldsALaterMember) {
  nodes("a b");
  member("aa", reboot, "sequencing: all");
  member("bb");
  restart();
  expect_finished("2 2");
}

TEST_P(Groups, ABadNameMakesTheSkyhookInvalid) {
  nodes("a");
  member("aa");
  set_group("aa", "'boot, gpu'");
  restart();
  settle();
  EXPECT_THAT(condition("Invalid", "aa"),
              HasSubstr(R"(refit.dev/interrupt-group is "boot, gpu": name one group)"));
  EXPECT_EQ(story("a"), "");
}

}  // namespace
}  // namespace refit::scenarios
