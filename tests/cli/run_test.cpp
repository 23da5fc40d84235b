// How `run` and `node reboot` end.

#include "fleet_fixture.hpp"
#include "sim/command_agent.hpp"

namespace refit::cli {
namespace {

using testing::AllOf;

class RunCommand : public FleetPlugin {
 protected:
  RunCommand() {
    world.remove(rollouts, "demo");
    world.behave([this](const sim::Launch& launch, sim::Fate& fate) {
      const auto request = sim::CommandAgent::request_of(launch);
      if (!request || request->command.as<host::Exec>() == nullptr) return;
      ran_on.emplace(launch.node());
      fate.duration = takes;
      fate.message = "worked\n";
    });
    operate(1s);
  }

  std::string cordoned() {
    std::string names;
    for (const sim::Object& node : world.list(kube::nodes)) names += node.cordoned() ? node.name() : "";
    return names;
  }

  Duration takes = 1min;
  std::set<std::string> ran_on;
};

TEST_F(RunCommand, CtrlCTellsWhatEndedWhatRunsAndWhatNeverWill) {
  ctrl_c_after = 90s;
  const Ran ran = run("run --all -y --parallel 1 -- work");
  EXPECT_EQ(ran.code, 130);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("a: exit 0"), HasSubstr("b: still running"), HasSubstr("c: not run")));
  operate(10min);
  EXPECT_THAT(ran_on, testing::ElementsAre("a", "b"));
  EXPECT_TRUE(world.list(sim::operations).empty());
}

TEST_F(RunCommand, NoCommandRunsThatCtrlCCalledNotRun) {
  takes = 700ms;
  for (ctrl_c_after = 0s; ctrl_c_after < 4s; ctrl_c_after += 130ms) {
    ran_on.clear();
    const json::value answer = yaml(run("run --all -y --parallel 1 -o json -- work").out);
    operate(1min);
    for (const JsonView node : answer.at("nodes").as_array()) {
      EXPECT_EQ(node["outcome"].text() == "NotRun", !ran_on.contains(node["name"].string()))
          << to_text(answer) << ctrl_c_after.count();
    }
  }
}

TEST_F(RunCommand, AnOperationThatIsKeptDoesNotGoOnAfterCtrlC) {
  ctrl_c_after = 20s;
  EXPECT_THAT(run("run --all -y --parallel 1 --keep -- work").err, HasSubstr("is kept"));
  operate(10min);
  EXPECT_THAT(ran_on, testing::ElementsAre("a"));
}

TEST_F(RunCommand, SaysWhyItsPodsAreRefusedAndEndsAtItsTimeout) {
  refuse_writes("/pods");
  const Instant start = world.now();
  const Ran ran = run("run --all -y --timeout 5s -- work");
  EXPECT_LT(world.now() - start, 15s);
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, testing::ContainsRegex("Waiting: .*the guard says no"));
  EXPECT_THAT(ran.out, testing::ContainsRegex("c: not run: .*the guard says no"));
  refuse_writes("nothing");
  operate(5min);
  EXPECT_TRUE(ran_on.empty());
}

TEST_F(RunCommand, ItsTimeoutEndsAWaitAtTheGateButNotAQueueThatMoves) {
  takes = 8s;
  EXPECT_EQ(run("run --all -y --disruption Drain --timeout 10s -- work").code, 0);
  set_policy("windows: [{days: [Sat], start: '22:00', end: '23:00'}]");
  const Ran ran = run("run a -y --disruption Drain --timeout 10s -- work");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, testing::ContainsRegex("a: not run: .*outside its windows"));
}

// A fleet of any size, and a count of what the plugin asks the server for.
class RunOnAFleet : public RunCommand {
 protected:
  RunOnAFleet() {
    takes = 3s;
    link.inject([this](const kube::Request& request) {
      ++(request.path.contains("/log?") ? logs : others);
      return forbids_watches && request.path.contains("watch=true") ? sim::Fault::refuse(403) : sim::Fault();
    });
  }

  void run_on(std::size_t nodes) {
    for (auto count = world.list(kube::nodes).size(); count < nodes; ++count)
      add_machine(fmt::format("n{}", count), "a");
    operate(1s);
    logs = others = 0;
    const Ran ran = run("run --all -y --parallel 2 -o json -- work");
    EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
    EXPECT_EQ(yaml(ran.out).at("nodes").as_array().size(), nodes);
  }

  int logs = 0;
  int others = 0;
  bool forbids_watches = false;
};

TEST_F(RunOnAFleet, TenTimesTheNodesCostOnlyTheRequestsForTheirLogs) {
  run_on(4);
  const int for_four = others;
  EXPECT_EQ(logs, 4);
  run_on(40);
  EXPECT_EQ(logs, 40);
  EXPECT_EQ(others, for_four);
  EXPECT_LE(others, 20);
}

TEST_F(RunOnAFleet, FollowingTheLogsListsOnlyAtTheStartAndTheEnd) {
  takes = 1min;
  world.apply(operation(""));
  const Ran ran = run("operation logs job -f");
  EXPECT_THAT(ran.out, HasSubstr("c: flash, command 1 (exec), attempt 1: exit 0")) << ran.err;
  EXPECT_LE(others, 15);
}

TEST_F(RunOnAFleet, AUserWhoMayNotWatchGetsEveryAnswer) {
  forbids_watches = true;
  run_on(4);
  EXPECT_EQ(logs, 4);
}

TEST_F(RunOnAFleet, AWatchThatIsBehindCostsNoAnswerAndNoLog) {
  for (const auto& late : {kube::pods, sim::runtime_tasks, sim::operations}) {
    SCOPED_TRACE(late.plural);
    link.lag_watches([&](const sim::Change& change) { return change.kind->is(late) ? 20s : 0s; });
    run_on(4);
    EXPECT_EQ(logs, 4);
  }
}

TEST_F(RunCommand, SaysSoIfItsOperationIsDeleted) {
  world.clock().schedule(10s,
                         [this] { world.remove(sim::operations, world.list(sim::operations).at(0).key()); });
  const Ran ran = run("run --all -y -- work");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, testing::ContainsRegex("cannot read Operation .* not found"));
}

TEST_F(RunCommand, PointsARebootToNodeRebootAndStartsNothing) {
  for (const char* program : {"reboot", "/sbin/reboot -f", "sudo systemctl --no-block reboot",
                              "shutdown -r now", "bash -ec sync&&reboot"}) {
    const Ran ran = run(fmt::format("run a -y --disruption Drain -- {}", program));
    EXPECT_EQ(ran.code, 1);
    EXPECT_THAT(ran.err, HasSubstr("kubectl refit node reboot")) << program;
  }
  EXPECT_EQ(link.writes(), 0);
  for (const char* program : {"last reboot", "systemctl status reboot", "shutdown -c", "sh -c reboot-needed"})
    EXPECT_EQ(run(fmt::format("run a -y -- {}", program)).code, 0) << program;
}

TEST_F(RunCommand, NodeRebootDrainsRebootsAndGivesBackEachNodeInTurn) {
  add_pod("web", "a", "ReplicaSet");
  std::size_t most_cordoned = 0;
  world.observe([&](const sim::Change&) { most_cordoned = std::max(most_cordoned, cordoned().size()); });
  const Ran ran = run("node reboot a b -y");
  EXPECT_EQ(ran.out, "b: rebooted\na: rebooted\n") << ran.err;  // The idle one first.
  EXPECT_EQ(ran.code, 0);
  EXPECT_EQ(std::tuple(world.reboots("a"), world.reboots("b"), world.reboots("c")), std::tuple(1, 1, 0));
  EXPECT_EQ(most_cordoned, 1U);
  EXPECT_EQ(cordoned(), "");
  EXPECT_FALSE(world.get(kube::pods, "default/web"));
  EXPECT_TRUE(world.list(sim::operations).empty());
  EXPECT_THAT(run("node reboot a -y --disruption None").err, HasSubstr("Cordon or Drain"));
}

TEST_F(RunCommand, WorksOnANodeUnderOnesOwnHold) {
  operate(1s);
  ASSERT_EQ(run("node hold a --reason fan").code, 0);
  EXPECT_EQ(run("run a -y --timeout 5m -- flash").code, 0);
  EXPECT_EQ(run("run a -y --timeout 5m --disruption Drain -- flash").code, 0);
  EXPECT_EQ(run("node reboot a -y --timeout 5m").out, "a: rebooted\n");
  operate(1min);
  EXPECT_EQ(cordoned(), "a");
  hold("b");
  operate(1min);
  EXPECT_THAT(run("node reboot b -y --timeout 5m").err, HasSubstr("NodeHold/repair has the node"));
  EXPECT_EQ(world.reboots("b"), 0);
}

TEST_F(RunCommand, CtrlCLetsARebootFinishAndLeavesNoCordon) {
  ctrl_c_after = 20s;
  const Ran ran = run("node reboot --all -y");
  EXPECT_EQ(ran.code, 130);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("a: still rebooting"), HasSubstr("b: not run")));
  operate(20min);
  EXPECT_EQ(std::tuple(world.reboots("a"), world.reboots("b"), world.reboots("c")), std::tuple(1, 0, 0));
  EXPECT_EQ(cordoned(), "");
}

}  // namespace
}  // namespace refit::cli
