#include "scenario.hpp"
#include "sim/command_agent.hpp"

namespace refit::scenarios {
namespace {

constexpr Text on_condition = "when: {condition: {type: Ill, status: 'True', for: 5m}}";
constexpr Text on_file = "when: {hostFile: /ill}";
constexpr Text reset_then_reboot =
    "attempts: [{commands: [{exec: {command: [reset]}}]}, {commands: [{reboot: {}}]}]";
constexpr Text only_reboot = "attempts: [{commands: [{reboot: {}}]}]";

class Triggers : public Scenario {
 protected:
  Triggers() {
    nodes("a b c");
    world.behave([this](const sim::Launch& launch, sim::Fate& fate) {
      const std::string node(launch.node());
      sim::answer_probe(launch, answers[node], fate);
      apply_quirks(launch, fate);
      const auto request = sim::CommandAgent::request_of(launch);
      if (!request || !runs_.insert(request->task + std::to_string(request->index)).second) return;
      const auto program = request->command.argvs().front().front();
      ran += fmt::format("{}{}:{}", ran.empty() ? "" : " ", node, program);
      EXPECT_TRUE(world.node(node).cordoned());
      if (program == cure) world.clock().schedule(2s, [this, node] { heal(node); });
    });
  }

  void trigger(Text when, Text attempts = reset_then_reboot, Text more = "") {
    create(sim::triggers, "Trigger", "mend", mapping(fmt::format("{}, {}, {}", when, attempts, more)));
    world.run_for(10s);
  }
  void monitor(Text node, Text status) {
    world.api().edit(kube::nodes, node, "monitor", [&](json::object& content) {
      sim::set_condition(content, "Ill", status, format_time(world.now()));
    });
  }
  // A simulated container's end is settled when it starts, so the next one brings the news.
  void host(const std::string& node, host::Sign sign, std::string message = "the host has /ill") {
    answers[node] = {sign, std::move(message)};
    for (const auto& pod : world.pods_on(node)) {
      if (pod.label("refit.dev/probe") == "trigger") world.remove(kube::pods, pod.key());
    }
  }
  void heal(const std::string& node) {
    monitor(node, "False");
    host(node, host::Sign::Absent);
  }
  std::string told(Text type = "Ready") { return condition(sim::triggers, "mend", type); }
  std::string after(Duration duration) {
    world.run_for(duration);
    return std::exchange(ran, "");
  }

  std::map<std::string, host::ProbeAnswer> answers;
  std::string cure;  // The program that clears the cause.
  std::string ran;

 private:
  std::set<std::string> runs_;
};

TEST_F(Triggers, AConditionMustLastAndTheFirstAttemptThatHelpsIsTheLast) {
  cure = "reset";
  pod("web", "a");
  trigger(on_condition);
  EXPECT_THAT(told(), StartsWith("True Watching"));
  monitor("a", "True");
  EXPECT_EQ(after(4min), "");
  EXPECT_EQ(told(), "False Noticed: node a: Ill is True, and has yet to last");
  EXPECT_EQ(after(20min), "a:reset");
  EXPECT_EQ(story("a"), "cordon evict:web uncordon");
  EXPECT_THAT(events("Healed"), HasSubstr("after attempt 1"));
  EXPECT_THAT(told(), StartsWith("True"));
}

TEST_F(Triggers, AConditionThatFlapsUnseenStartsItsTimeAgain) {
  trigger(on_condition);
  monitor("a", "True");
  world.run_for(4min);
  stop();
  monitor("a", "False");
  monitor("a", "True");
  restart();
  EXPECT_EQ(after(4min), "");
  EXPECT_EQ(after(2min), "a:reset");
}

TEST_F(Triggers, SpentAttemptsKeepTheNodeUntilAPersonAnswers) {
  trigger(on_condition);
  monitor("a", "True");
  EXPECT_EQ(after(2h), "a:reset a:reboot");
  EXPECT_EQ(story("a"), "cordon reboot");
  EXPECT_EQ(told("NeedsPerson"), "True NeedsPerson: node a: Ill is True even after all its attempts");
  EXPECT_EQ(gauge("refit_work_nodes", "Trigger failed NeedsPerson"), 1);
  restart();
  EXPECT_EQ(after(48h), "");

  annotate("a", "refit.dev/verdict", "retry");
  EXPECT_EQ(after(2h), "a:reset a:reboot");
  annotate("a", "refit.dev/verdict", "return");
  EXPECT_EQ(after(48h), "") << "the cause still holds, and must not start it again";
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Triggers, OneReturnGivesTheNodeBackThoughItFailsTheReleaseChecksAndTheHistorySaysSo) {
  policy("release: {conditions: [{type: Ill, status: 'False'}]}");
  trigger(on_condition, only_reboot);
  monitor("a", "True");
  EXPECT_EQ(after(2h), "a:reboot");
  annotate("a", "refit.dev/verdict", "return");
  world.run_for(1min);
  EXPECT_EQ(cordoned(), "");
  EXPECT_THAT(world.get(kube::config_maps, settings.ns + "/refit-history-000")["data"]["visits"].string(),
              HasSubstr(R"("outcome":"Unfinished")"));
}

TEST_F(Triggers, ASelectorsLabelThatComesAndGoesBringsNoAttemptBack) {
  label("a", "gpu", "present");
  trigger(on_condition, only_reboot, "nodeSelector: {matchLabels: {gpu: present}}");
  monitor("a", "True");
  EXPECT_EQ(after(8min), "a:reboot");
  label("a", "gpu", std::nullopt);
  EXPECT_EQ(after(10min), "");
  label("a", "gpu", "present");
  EXPECT_EQ(after(2h), "");
  EXPECT_THAT(told("NeedsPerson"), HasSubstr("node a: Ill is True again"));
  label("a", "gpu", std::nullopt);
  world.run_for(25h);
  EXPECT_EQ(world.node("a").annotation("trigger.refit.dev/mend"), "");
}

TEST_F(Triggers, AHostThatFallsSilentAfterTheLastAttemptCallsAPerson) {
  trigger(on_file, "attempts: [{commands: [{exec: {command: [reset]}}]}]");
  host("a", host::Sign::Present);
  EXPECT_EQ(after(2min), "a:reset");
  world.kubelets().power_off("a");
  world.run_for(1h);
  EXPECT_THAT(told("NeedsPerson"), HasSubstr("it cannot be told whether attempt 1 has helped"));
}

TEST_F(Triggers, AVerdictThatComesTooEarlyAnswersNothing) {
  trigger(on_condition);
  annotate("a", "refit.dev/verdict", "return");
  monitor("a", "True");
  world.run_for(2h);
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Triggers, ACauseThatClearsDuringTheDrainEndsItWithNothingDone) {
  guarded_pod("db", "a");
  trigger(on_condition);
  monitor("a", "True");
  world.run_for(10min);
  EXPECT_THAT(told(), StartsWith("False PodDisruptionBudget"));
  monitor("a", "False");
  free_pod("db");
  EXPECT_EQ(after(1h), "");
  EXPECT_EQ(cordoned(), "");
  EXPECT_EQ(world.node("a").annotation("trigger.refit.dev/mend"), "");
}

TEST_F(Triggers, ACauseThatKeepsComingBackGetsEachAttemptOnce) {
  trigger(on_condition);
  for (int spell = 0; spell < 6; ++spell) {
    cure = spell == 0 ? "reset" : "reboot";
    monitor("a", "True");
    world.run_for(1h);
    restart();
  }
  EXPECT_EQ(ran, "a:reset a:reboot");
  EXPECT_EQ(cordoned(), "a");
  EXPECT_THAT(told("NeedsPerson"), HasSubstr("again after all its attempts"));
}

TEST_F(Triggers, ACauseThatIsBackBeforeTheReleaseGetsItsNextAttemptUnderTheSameHold) {
  policy("release: {commands: [{wait: {seconds: 60}}], conditions: [{type: Burnt, status: 'True'}]}");
  cure = "reset";
  trigger(on_condition);
  monitor("a", "True");
  EXPECT_EQ(after(1h), "a:reset");
  monitor("a", "True");
  EXPECT_EQ(after(1h), "a:reboot");
  EXPECT_EQ(story("a"), "cordon reboot");
}

TEST_F(Triggers, AttemptsAreForgottenOnceTheCauseHasStayedAway) {
  cure = "reset";
  trigger(on_condition, reset_then_reboot, "forgetAfter: 2h");
  monitor("a", "True");
  EXPECT_EQ(after(3h), "a:reset");
  EXPECT_EQ(world.node("a").annotation("trigger.refit.dev/mend"), "");
  monitor("a", "True");
  EXPECT_EQ(after(1h), "a:reset");
}

TEST_F(Triggers, AFailedCommandLeadsToTheNextAttemptAndAHungOneDoesNotKeepTheReboot) {
  behave("command", "a", [hung = false](sim::Fate& fate) mutable {
    if (!std::exchange(hung, true)) fate.duration.reset();
  });
  cure = "reboot";
  trigger(on_condition);
  monitor("a", "True");
  EXPECT_EQ(after(1h), "a:reset a:reboot");
  EXPECT_THAT(events("AttemptFailed"), HasSubstr("command 1 of 1 (exec): it ran out of time"));
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Triggers, TheBreakerStopsAllAndTheLastNodesGetTheirTimeAgain) {
  trigger(on_condition);
  for (const auto* node : {"a", "b", "c"}) monitor(node, "True");
  EXPECT_EQ(after(1h), "");
  EXPECT_EQ(most_cordoned, 0);
  EXPECT_THAT(told("BreakerOpen"), HasSubstr("spec.stopAbove allows (20%)"));
  monitor("b", "False");
  monitor("c", "False");
  EXPECT_EQ(after(2min), "");
  restart();
  EXPECT_EQ(after(2min), "");
  EXPECT_EQ(told("BreakerOpen"), "absent");
  EXPECT_EQ(after(2min), "a:reset");
}

TEST_F(Triggers, TheBreakerAndAPauseOfAllWorkKeepTheNextAttempt) {
  trigger(on_condition);
  monitor("a", "True");
  EXPECT_EQ(after(6min), "a:reset");
  monitor("b", "True");
  EXPECT_EQ(after(1h), "");
  policy("paused: true");
  monitor("b", "False");
  EXPECT_EQ(after(1h), "");
  EXPECT_THAT(told(), StartsWith("False PolicyPaused"));
  policy("paused: false");
  EXPECT_EQ(after(10min), "a:reboot");
}

TEST_F(Triggers, OtherWorkThatBringsTheConditionAboutIsLeftAlone) {
  trigger(on_condition);
  node_hold("repair", "nodeName: a");
  world.run_for(1min);
  monitor("a", "True");
  monitor("b", "True");
  world.run_for(1h);
  EXPECT_EQ(told("BreakerOpen"), "absent");
  EXPECT_EQ(ran, "b:reset b:reboot");
}

TEST_F(Triggers, ItObeysWindowsAndBudgets) {
  policy("maxUnavailable: 1, windows: [{start: '03:00', end: '05:00'}]");
  cure = "reboot";
  trigger(on_file, only_reboot);
  for (const auto* node : {"a", "b", "c"}) host(node, host::Sign::Present);
  EXPECT_EQ(after(2h), "");
  EXPECT_THAT(told(), StartsWith("False OutsideWindow"));
  EXPECT_EQ(after(24h), "a:reboot b:reboot c:reboot");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_EQ(reboots(), "1 1 1");
}

TEST_F(Triggers, AHostIsAskedAgainOnceItsNodeIsClear) {
  guarded_pod("db", "a");
  trigger(on_file, only_reboot);
  host("a", host::Sign::Present);
  world.run_for(10min);
  answers["a"] = {};  // Its probe has yet to look again.
  free_pod("db");
  EXPECT_EQ(after(1h), "");
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Triggers, AFileThatIsSoonBackLeavesTheNodeInServiceForAPerson) {
  cure = "reboot";
  trigger(on_file, only_reboot);
  host("a", host::Sign::Present);
  EXPECT_EQ(after(1h), "a:reboot");
  host("a", host::Sign::Present);
  EXPECT_EQ(after(48h), "");
  EXPECT_EQ(cordoned(), "");
  EXPECT_THAT(told("NeedsPerson"), HasSubstr("the host has /ill again"));
  annotate("a", "refit.dev/verdict", "retry");
  EXPECT_EQ(after(1h), "a:reboot");
}

TEST_F(Triggers, ABrokenProbeIsAnErrorAndNoReasonToAct) {
  trigger(on_file);
  host("a", host::Sign::Unknown, "the node has no needs-restarting in PATH");
  EXPECT_EQ(after(1h), "");
  EXPECT_EQ(told("ProbeFailing"), "True ProbeFailing: node a: the node has no needs-restarting in PATH");
  cure = "";
  host("a", host::Sign::Present);
  EXPECT_EQ(after(1min), "a:reset");
  host("a", host::Sign::Unknown, "it exited 2");
  EXPECT_EQ(after(1h), "");
  EXPECT_THAT(told("NeedsPerson"), HasSubstr("cannot be told whether attempt 1 has helped: it exited 2"));
}

TEST_F(Triggers, WatchingHostsWritesNothingAndGivesThemNoToken) {
  trigger(on_file);
  world.run_for(1min);
  const auto pods = world.list(kube::pods, settings.ns);
  ASSERT_EQ(pods.size(), 3);
  EXPECT_EQ(pods.front()["spec"]["automountServiceAccountToken"].optional_boolean(), false);
  int writes = 0;
  world.observe([&](const sim::Change&) { ++writes; });
  world.run_for(3h);
  EXPECT_EQ(writes, 0);
}

TEST_F(Triggers, ProbesAreInNoOtherWorksWayAndOutlastItsReboots) {
  trigger(on_file);
  rebooting();
  settle();
  EXPECT_EQ(reboots(), "1 1 1");
  EXPECT_THAT(told(), StartsWith("True"));
  EXPECT_EQ(std::ranges::count_if(world.list(kube::pods, settings.ns), &sim::Object::ready), 3);
}

TEST_F(Triggers, DeletingOneLeavesNothingButTheCordonOfANodeThatItHadNotMended) {
  trigger(on_file);
  host("a", host::Sign::Present);
  world.run_for(1h);
  world.remove(sim::triggers, "mend");
  settle();
  EXPECT_FALSE(world.get(sim::triggers, "mend"));
  EXPECT_EQ(cordoned(), "a");
  EXPECT_THAT(to_text(world.node("a").metadata()["annotations"].value()), Not(HasSubstr("refit.dev")));
  EXPECT_THAT(world.list(kube::pods, settings.ns), testing::IsEmpty());
}

TEST_F(Triggers, AnEditInMidAttemptCallsAPerson) {
  slow("command", 5min);
  trigger(on_condition);
  monitor("a", "True");
  world.run_for(6min);
  world.patch(sim::triggers, "mend", fmt::format("spec: {{{}}}", only_reboot));
  EXPECT_EQ(after(1h), "a:reset");
  EXPECT_THAT(told("NeedsPerson"), HasSubstr("edited while it ran"));
}

TEST_F(Triggers, AnInvalidOneSaysWhichFieldAndDoesNothing) {
  trigger("when: {uptime: 5m}");
  EXPECT_EQ(told(), "False InvalidSpec: spec.when.uptime: must be at least 1h");
  EXPECT_THAT(world.list(kube::pods, settings.ns), testing::IsEmpty());
}

class ReleaseCommands : public Triggers {
 protected:
  ReleaseCommands() {
    policy(
        "maxUnavailable: 1, release: {commands: [{exec: {command: [warm-up]}}, {exec: {command: "
        "[burn-in]}}]}");
  }
};

TEST_F(ReleaseCommands, TheyRunOnceAfterAllTheWorkAndBeforeTheUncordon) {
  rebooting();
  rebooting("", "second");
  EXPECT_EQ(after(1h), "a:warm-up a:burn-in b:warm-up b:burn-in c:warm-up c:burn-in");
  EXPECT_EQ(cordoned(), "");
  EXPECT_EQ(world.node("a").annotation("refit.dev/release-commands"), "");
}

TEST_F(ReleaseCommands, AFailureStopsTheChangeAtTheBudgetUntilAPersonAnswers) {
  fail("command");
  rebooting();
  EXPECT_EQ(after(1h), "a:warm-up");
  restart();
  EXPECT_EQ(after(1h), "");
  EXPECT_EQ(reboots(), "1 0 0");
  EXPECT_THAT(world.node("a").annotation("refit.dev/hold"),
              HasSubstr("release command 1 of 2 (exec): it exited 1"));
  annotate("a", "refit.dev/verdict", "retry");
  EXPECT_EQ(after(1h), "a:warm-up");
  mend();
  annotate("a", "refit.dev/verdict", "return");
  EXPECT_EQ(after(1h), "b:warm-up b:burn-in c:warm-up c:burn-in");
  EXPECT_EQ(cordoned(), "");
}

TEST_F(ReleaseCommands, ANodeOnWhichNothingBeganIsSparedThem) {
  guarded_pod("db", "a");
  node_hold("repair", "nodeName: a");
  world.run_for(1min);
  world.remove(sim::node_holds, "repair");
  EXPECT_EQ(after(1h), "");
  EXPECT_EQ(cordoned(), "");
}

}  // namespace
}  // namespace refit::scenarios
