#include "fleet_fixture.hpp"
#include "sim/command_agent.hpp"

namespace refit::cli {
namespace {

class OperationCommands : public FleetPlugin {
 protected:
  OperationCommands() {
    world.remove(rollouts, "demo");
    world.behave([this](const sim::Launch& launch, sim::Fate& fate) {
      const auto request = sim::CommandAgent::request_of(launch);
      if (const auto* exec = request ? request->command.as<host::Exec>() : nullptr) argv = exec->command;
      fate.message = fmt::format("I am {}\n", launch.node());
      if (launch.node() == failing) fate.exit_code = 3;
    });
  }

  static std::string job(std::string_view mode) {
    return own_object("Operation", "job",
                      fmt::format(R"(executionMode: {}, custom: {{workflow: [{{metadata: {{name: flash}},
        spec: {{nodeSelector: {{}}, template: {{spec: {{commands: [{{exec: {{command: [flash]}}}}, {{reboot: {{}}}}]}}}}}}}}]}})",
                                  mode));
  }
  void start(std::string_view mode) {
    world.apply(job(mode));
    operate(1min);
  }

  std::string failing;
  host::Argv argv;
};

TEST_F(OperationCommands, RunPrintsEachAnswerGoesOnAfterAFailureAndCleansUp) {
  operate(1s);
  failing = "b";
  const Ran ran = run("run --all -y -- echo  --all $(id)");
  EXPECT_EQ(ran.out, "a: exit 0\n  I am a\nb: exit 3\n  I am b\nc: exit 0\n  I am c\n") << ran.err;
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(argv, host::Argv({"echo", "", "--all", "$(id)"}));
  operate(1min);
  EXPECT_TRUE(world.list(sim::operations).empty() && world.list(kube::pods).empty());
}

TEST_F(OperationCommands, RunNamesANodeThatItCannotReach) {
  world.kubelets().power_off("b");
  operate(2min);
  const Ran ran = run("run a|b -y -o json -- true");
  EXPECT_EQ(ran.code, 1);
  const auto nodes = yaml(ran.out).at("nodes").as_array();
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[0].at("output"), "I am a\n");
  EXPECT_EQ(nodes[1].at("outcome"), "NotRun");
  EXPECT_THAT(to_text(nodes[1]), HasSubstr("silent"));
}

TEST_F(OperationCommands, RunWithADisruptionStopsAtAFailureAndKeepsTheOperation) {
  operate(1s);
  failing = "a";
  const Ran ran = run("run --all -y --disruption Drain -- true");
  EXPECT_THAT(ran.out, testing::AllOf(HasSubstr("a: exit 3"), HasSubstr("c: not run")));
  EXPECT_THAT(ran.err, HasSubstr("stays cordoned"));
  EXPECT_TRUE(world.node("a").cordoned());
  EXPECT_EQ(world.list(sim::operations).size(), 1);
}

TEST_F(OperationCommands, RunMakesNothingWithoutNodesACommandAndConsent) {
  EXPECT_THAT(run("run -- true").err, HasSubstr("--all"));
  EXPECT_THAT(run("run a --all -- true").err, HasSubstr("--all"));
  EXPECT_THAT(run("run --all true").err, HasSubstr("after --"));
  EXPECT_THAT(run("run --all --parallel 0 -- true").err, HasSubstr("--parallel"));
  EXPECT_THAT(run("run --all --disruption drain -- true").err, HasSubstr("None, Cordon or Drain"));
  EXPECT_THAT(run("run --all -- true", "n\n").out, HasSubstr("Aborted"));
  EXPECT_TRUE(world.list(sim::operations).empty());
}

TEST_F(OperationCommands, RunWithdrawsItsOperationIfNoOperatorAnswers) {
  EXPECT_THAT(run("run --all -y -- true").err, HasSubstr("is it running?"));
  EXPECT_TRUE(world.list(sim::operations).empty());
}

TEST_F(OperationCommands, RunOutlastsAnOutage) {
  operate(1s);
  link.inject([lost = 0](const kube::Request& request) mutable {
    return sim::Fault{.lose_request = request.path.contains("runtimetasks") && ++lost <= 20};
  });
  const Ran ran = run("run a -y -- true");
  EXPECT_EQ(ran.out, "a: exit 0\n  I am a\n") << ran.err;
  EXPECT_EQ(ran.code, 0);
}

TEST_F(OperationCommands, LogsAreFollowedThroughAnOutageToTheEnd) {
  world.apply(job("Auto"));
  operate(1s);
  link.inject([count = 0](const kube::Request& request) mutable {
    return sim::Fault{.lose_request = request.path.contains("runtimetasks") && ++count > 2 && count < 20};
  });
  const Ran ran = run("operation logs job -f");
  EXPECT_THAT(ran.out, HasSubstr("c: flash, command 1 (exec), attempt 1: exit 0")) << ran.err;
  EXPECT_EQ(ran.code, 0);
}

TEST_F(OperationCommands, AnAnswerThatIsRefusedDoesNotStopTheOthers) {
  world.apply(own_object("Operation", "job",
                         R"(executionMode: Controlled, custom: {workflow: [{metadata: {name: look},
      spec: {nodeSelector: {}, disruption: None, createStrategy: Parallel, maxParallel: 3,
      template: {spec: {commands: [{exec: {command: [look]}}]}}}}]})"));
  operate(1min);
  link.inject([refused = false](const kube::Request& request) mutable {
    const bool refuses = request.method != kube::Method::Get && !std::exchange(refused, true);
    return refuses ? sim::Fault::refuse(422) : sim::Fault();
  });
  const Ran ran = run("operation approve job");
  EXPECT_EQ(ran.out, "Approved command 1 (exec) on node b\nApproved command 1 (exec) on node c\n");
  EXPECT_THAT(ran.err, HasSubstr("on node a"));
  EXPECT_EQ(ran.code, 1);
}

TEST_F(OperationCommands, ApproveRaisesOneCommandOrAll) {
  start("Controlled");
  EXPECT_THAT(run("why a").out, HasSubstr("kubectl refit operation approve job"));
  EXPECT_EQ(run("operation approve job").out, "Approved command 1 (exec) on node a\n");
  operate(1min);
  EXPECT_THAT(run("operation status job").out, HasSubstr("command 2 (reboot) is not approved"));
  EXPECT_THAT(run("operation approve job --node b").err, HasSubstr(R"(has no task on node "b")"));
  EXPECT_EQ(run("operation approve job").code, 0);
  operate(5min);
  EXPECT_EQ(run("operation approve job --all-commands").code, 0);
  operate(5min);
  EXPECT_EQ(world.reboots("b"), 1);
  EXPECT_EQ(world.reboots("c"), 0);
}

TEST_F(OperationCommands, AFailureIsShownThenRetriedThenSkipped) {
  failing = "a";
  start("Auto");
  EXPECT_THAT(run("rollout status operation/job").out,
              HasSubstr("kubectl refit operation retry job --node a"));
  EXPECT_EQ(run("operation retry job").code, 0);
  operate(1min);
  EXPECT_EQ(run("operation logs job").out,
            "a: flash, command 1 (exec), attempt 1: exit 3\n  I am a\n"
            "a: flash, command 1 (exec), attempt 2: exit 3\n  I am a\n");
  failing = "";
  EXPECT_EQ(run("operation skip job --node a").out, "Asked to skip command 1 (exec) on node a\n");
  EXPECT_EQ(run("rollout status operation/job").code, 0);
  EXPECT_EQ(yaml(run("operation status job -o json").out).at("phase"), "Succeeded");
  EXPECT_THAT(run("operation retry job").err, HasSubstr("has failed"));
}

// One node, whose three commands share a pod. Each takes a minute.
class CommandsOfOnePod : public OperationCommands {
 protected:
  CommandsOfOnePod() {
    world.behave([](const sim::Launch& launch, sim::Fate& fate) {
      fate.duration = 1min;
      fate.message = fmt::format("{} speaks\n", launch.name());
    });
    link.inject([this](const kube::Request& request) {
      if (request.path.contains("/log?"))
        containers_read.push_back(request.path.substr(request.path.find('=') + 1));
      return sim::Fault();
    });
    world.apply(operation("matchLabels: {kubernetes.io/hostname: a}",
                          "exec: {command: [one]}}, {exec: {command: [two]}}, {exec: {command: [three]}"));
  }

  std::vector<std::string> containers_read;
};

TEST_F(CommandsOfOnePod, EachHasItsOwnLogAndOneThatWaitsHasNone) {
  operate(90s);
  EXPECT_THAT(run("operation logs job").out,
              testing::StartsWith("a: flash, command 1 (exec), attempt 1: exit 0\n  command speaks\n"
                                  "a: flash, command 2 (exec), attempt 1: running\n"));
  EXPECT_THAT(containers_read, testing::ElementsAre("command", "command-2"));
}

TEST_F(CommandsOfOnePod, PlanForetellsThoseThatAreLeft) {
  EXPECT_THAT(run("plan").out, HasSubstr("job/flash exec, exec, exec\n"));
  operate(90s);
  EXPECT_THAT(run("plan").out, HasSubstr("job/flash exec, exec\n"));
}

TEST_F(OperationCommands, StatusOfADryRunListsProgramsAndEvictions) {
  add_pod("web", "a", "ReplicaSet");
  start("DryRun");
  EXPECT_THAT(run("operation status job").out,
              HasSubstr("flash on a\n  evict: default/web\n  run:   [\"flash\"]\n"));
}

TEST_F(OperationCommands, PlanForetellsOneFromItsStartOrItsMiddle) {
  world.apply(job("Auto"));
  for (int round = 0; round < 2; ++round) {
    const Ran ran = run("plan");
    EXPECT_THAT(ran.out, HasSubstr("3 nodes  job/flash exec, reboot")) << ran.err;
    EXPECT_EQ(ran.code, 0);
    operate(800ms);
  }
}

TEST_F(OperationCommands, APlanThatStartsLaterLetsNoCommandUnderWayRunOutOfTime) {
  world.apply(job("Auto"));
  operate(800ms);
  const Ran ran = run("plan --at 2026-01-08T10:00:00Z");
  EXPECT_THAT(ran.out, HasSubstr("3 nodes  job/flash exec, reboot")) << ran.err;
  EXPECT_EQ(ran.code, 0);
}

}  // namespace
}  // namespace refit::cli
