#include "fixtures.hpp"
#include "operations_fixture.hpp"

namespace refit::scenarios {
namespace {

using Operations = OperationScenario;

constexpr Text parallel = "createStrategy: Parallel, maxParallel: 9";

TEST_F(Operations, GroupsRunInListOrderAndASerialOneHasOneActiveTask) {
  nodes("a b");
  std::ptrdiff_t most_active = 0;
  world.observe([&](const sim::Change&) {
    most_active =
        std::max(most_active, std::ranges::count_if(world.list(sim::runtime_tasks), [](const auto& each) {
                   return !each["status"]["completionTime"];
                 }));
  });
  custom(group("z", "one two") + "," + group("a", "three"));
  settle();
  EXPECT_EQ(ran, "a:one a:two b:one b:two a:three b:three");
  EXPECT_EQ(most_active, 1);
  EXPECT_EQ(phase(), "Succeeded");
  EXPECT_EQ(cordoned(), "");
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(Operations, ALargeGroupIsNotWrittenForEachNodeAndTheOperationStillSaysHowFarItIs) {
  for (int number = 10; number < 70; ++number) nodes(fmt::format("n{}", number));
  int writes = 0;
  world.observe([&](const sim::Change& change) { writes += change.kind->is(sim::task_groups) ? 1 : 0; });
  slow("command", 1min, "n14");
  custom(group("g", "one"));
  run_to_command("n14:one");
  EXPECT_THAT(ready(), HasSubstr("4 of 60 nodes are done"));
  world.run_for(1h);
  EXPECT_EQ(phase(), "Succeeded");
  EXPECT_EQ(counts(), "60 succeeded");
  EXPECT_LE(writes, 25);
}

TEST_F(Operations, CompletedRunningFailedDepartedAndPendingMembersAreCounted) {
  nodes("a b c d e");
  guarded_pod("db", "e");
  exits["b:one"] = 1;
  custom(group("g", "one two", parallel), "executionMode: Controlled");
  settle();
  for (const Text node : {"a", "b", "e"}) answer(node, "approvedCommand: 2");
  answer("c", "approvedCommand: 1");
  world.remove(kube::nodes, "d");
  settle();
  EXPECT_EQ(counts(), "1 running, 1 succeeded, 1 failed, 1 departed");
  EXPECT_EQ(task("e")["status"]["phase"].text(), "Pending");
  EXPECT_EQ(cordoned(), "b c");
  EXPECT_THAT(ready(), StartsWith("False FailedNodes: group g: node b: command 1 (exec)"));
}

TEST_F(Operations, ATaskThatDoesNotBelongHaltsTheGroupUntilItIsDeleted) {
  for (const auto& [node, program] : {std::pair("stranger", "one"), {"a", "one"}, {"b", "other"}}) {
    SCOPED_TRACE(node);
    if (!world.node("a")) nodes("a b");
    custom(group("g", "one"), "executionMode: Controlled");
    settle();
    json::value forged = task("a").view().value();
    auto& metadata = object_at(forged.as_object(), {"metadata"});
    for (const auto* key : {"uid", "resourceVersion"}) metadata.erase(key);
    metadata["name"] = "forged";
    forged.as_object().erase("status");
    forged.as_object()["spec"] = mapping(
        fmt::format("nodeName: {}, nodeUID: x, commands: [{{exec: {{command: [{}]}}}}]", node, program));
    if (world.node(node)) object_at(forged.as_object(), {"spec"})["nodeUID"] = world.node(node).uid();
    world.apply(to_text(forged));
    settle();
    EXPECT_EQ(counts(), "1 invalid");
    EXPECT_THAT(ready(), StartsWith("False InvalidState"));
    EXPECT_THAT(ready(), HasSubstr(fmt::format("node {}:", node)));
    world.remove(sim::runtime_tasks, "forged");
    settle();
    EXPECT_EQ(phase(), "Paused");
    world.remove(sim::operations, "job");
    settle();
  }
  EXPECT_EQ(ran, "");
}

TEST_F(Operations, ADryRunRecordsWhatItWouldDoAndChangesNothing) {
  nodes("a b");
  pod("web", "a");
  const auto before = to_text(world.node("a").view().value());
  custom(group("g", "flash reboot"), "executionMode: DryRun");
  settle();
  EXPECT_EQ(phase(), "Succeeded");
  EXPECT_EQ(ran, "");
  EXPECT_EQ(to_text(world.node("a").view().value()), before);
  EXPECT_EQ(to_text(task("a")["status"]["wouldEvict"].value()), R"(["default/web"])");
  EXPECT_EQ(JsonView(task("a")["status"]["results"].array().at(0))["argv"].strings(),
            std::vector<std::string>{"flash"});
}

TEST_F(Operations, AControlledOneRunsOnlyWhatIsApprovedAndAsksTheGateNoSooner) {
  nodes("a");
  custom(group("g", "one two"), "executionMode: Controlled");
  settle();
  EXPECT_EQ(cordoned(), "");
  answer("a", "approvedCommand: 1");
  settle();
  EXPECT_EQ(ran, "a:one");
  EXPECT_EQ(cordoned(), "a");
  EXPECT_THAT(ready(), HasSubstr("command 2 (exec) is not approved"));
  answer("a", "approvedCommand: 2");
  settle();
  EXPECT_EQ(ran, "a:one a:two");
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Operations, APauseLetsTheRunningCommandFinishAndStartsNoOther) {
  nodes("a");
  custom(group("g", "one two"));
  run_to_command("a:one");
  world.patch(sim::operations, "job", "spec: {paused: true}");
  settle();
  EXPECT_EQ(ran + " " + phase() + " " + cordoned(), "a:one Paused a");
  world.patch(sim::operations, "job", "spec: {paused: false}");
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:one a:two Succeeded");
}

TEST_F(Operations, AFailureStopsLaterNodesAndARetryRunsTheCommandOnceMore) {
  nodes("a b");
  exits["a:one"] = 3;
  custom(group("g", "one"));
  settle();
  EXPECT_EQ(ran + " " + phase() + " " + cordoned(), "a:one Failed a");
  answer("a", "recoveryMode: RetryFailedCommand");
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:one a:one Failed");
  exits.clear();
  answer("a", "recoveryMode: RetryFailedCommand");
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:one a:one a:one b:one Succeeded");
}

TEST_F(Operations, ASkipMovesOnOneCommandWhereverTheOperatorDies) {
  nodes("a");
  exits = {{"a:one", 1}, {"a:two", 1}};
  for (int writes = 1; writes <= 6; ++writes) {
    SCOPED_TRACE(writes);
    ran.clear();
    custom(group("g", "one two three", "disruption: None"));
    settle();
    connection->kill_after_writes(writes);
    answer("a", "recoveryMode: SkipFailedCommand");
    settle();
    restart();
    settle();
    EXPECT_EQ(ran + " " + phase(), "a:one a:two Failed");
    world.remove(sim::operations, "job");
    settle();
  }
}

TEST_F(Operations, ACommandRunsOnceThroughTheLossOfTheOperatorTheServerAndItsPod) {
  nodes("a");
  custom(group("g", "flash"));
  run_to_command("a:flash");
  restart();
  connection->inject([](const kube::Request&) { return sim::Fault{.lose_request = true}; });
  world.remove(kube::pods, step_pods().at(0).key());
  world.run_for(2min);
  connection->inject({});
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:flash Succeeded");
}

TEST_F(Operations, TheDeathOfTheAgentIsInterruptedAndWaitsForAPerson) {
  nodes("a");
  exits["a:flash"] = 137;
  custom(group("g", "flash"));
  settle();
  EXPECT_EQ(ran, "a:flash");
  EXPECT_EQ(task("a")["status"]["errorReason"].text(), "Interrupted");
}

TEST_F(Operations, OneSharesTheBudgetWithASkyhookAndLeavesAnAdminsCordon) {
  nodes("a b c");
  policy("maxUnavailable: 1");
  rebooting();
  custom(group("g", "flash reboot", parallel));
  settle();
  EXPECT_EQ(reboots(), "2 2 2");
  EXPECT_EQ(most_cordoned, 1);

  world.cordon("b");
  policy("maxUnavailable: 2");
  operation(fmt::format("custom: {{workflow: [{}]}}", group("g", "flash")), "second");
  settle();
  EXPECT_EQ(phase("second"), "Succeeded");
  EXPECT_EQ(cordoned(), "b");
}

TEST_F(Operations, NoControlPlaneNodeIsTouchedWhileAnotherIsUnhealthy) {
  nodes("a b c", {.labels = {{std::string(model::control_plane_label), ""}}});
  world.kubelets().power_off("c");
  settle();
  custom(group("g", "flash"));
  settle();
  EXPECT_EQ(ran + cordoned(), "");
  EXPECT_THAT(ready(), HasSubstr("control-plane"));
  world.kubelets().power_on("c");
  settle();
  EXPECT_EQ(phase(), "Succeeded");
}

TEST_F(Operations, ADeletedWorkerHasDepartedAndALateOneIsLeftAlone) {
  nodes("a b");
  custom(group("g", "one two"));
  run_to_command("a:one");
  world.remove(kube::nodes, "a");
  nodes("late");
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:one b:one b:two Succeeded");
  EXPECT_EQ(counts(), "1 succeeded, 1 departed");
  EXPECT_THAT(condition(sim::operations, "job", "NodesJoinedLate"), HasSubstr("late"));
}

TEST_F(Operations, AGroupEndsOnlyOnceTheTaskOfADepartedNodeSaysSo) {
  nodes("a");
  custom(group("g", "flash"));
  run_to_command("a:flash");
  connection->inject([](const kube::Request& request) {
    return request.path.contains("/runtimetasks/") ? sim::Fault::refuse(422) : sim::Fault();
  });
  world.remove(kube::nodes, "a");
  world.run_for(1min);
  connection->inject({});
  settle();
  EXPECT_EQ(task("a")["status"]["phase"].text(), "Deleted");
  EXPECT_EQ(phase(), "Succeeded");
}

TEST_F(Operations, ATaskThatLandsAfterItsNodeAndItsGroupHaveGoneIsClosed) {
  nodes("a");
  connection->inject([](const kube::Request& request) {
    const bool creates_task = request.method == kube::Method::Post && request.path.ends_with("/runtimetasks");
    return creates_task ? sim::Fault{.delay = 50s} : sim::Fault();
  });
  custom(group("g", "flash"));
  world.run_for(5s);
  world.remove(kube::nodes, "a");
  restart();
  world.run_for(20s);
  ASSERT_EQ(phase(), "Succeeded");
  settle();
  EXPECT_EQ(task("a")["status"]["phase"].text(), "Deleted");
}

TEST_F(Operations, TasksThatAreSeenToGoBeforeTheirOperationAreNotMadeAgain) {
  nodes("a b");
  custom(group("g", "flash", "disruption: None"));
  run_to_command("b:flash");
  connection->lag_watches([](const sim::Change& change) {
    return change.kind->is(sim::operations) || change.kind->is(sim::task_groups) ? 1min : 0min;
  });
  int made = 0;
  world.observe([&](const sim::Change& change) {
    made += change.kind->is(sim::runtime_tasks) && !change.before ? 1 : 0;
  });
  world.remove(sim::operations, "job");
  settle();
  EXPECT_EQ(made, 0);
}

TEST_F(Operations, DeletingOneLeavesNoPodOrHoldAndHandsOverOnlyANodeThatIsPartWay) {
  nodes("a");
  for (const auto& [programs, left_cordoned] : {std::pair("one", ""), {"one two", "a"}}) {
    ran.clear();
    custom(group("g", programs));
    run_to_command("a:one");
    world.remove(sim::operations, "job");
    world.run_for(5s);
    EXPECT_EQ(cordoned(), "a");
    settle();
    EXPECT_EQ(ran, "a:one");
    EXPECT_EQ(cordoned(), left_cordoned);
    EXPECT_EQ(world.node("a").annotation(model::own::hold), "");
    EXPECT_TRUE(step_pods().empty() && world.list(sim::runtime_tasks).empty());
  }
}

TEST_F(Operations, AMisspeltDaemonSetKeepsTheNodeUntilTheOperationIsDeleted) {
  nodes("a");
  custom(group("all", "reboot"), "waitForDaemonSets: [default/cin]");
  settle();
  EXPECT_EQ(reboots() + ";" + cordoned(), "1;a");
  world.remove(sim::operations, "job");
  settle();
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Operations, NoStageStartsAgainUnderAReboot) {
  settings.agent_protocol = "stages";
  restart();
  nodes("a");
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.name() == "plain-apply") fate.exit_code = 1;
    if (sim::CommandAgent::request_of(launch)) fate.duration = 10min;
  });
  skyhook("packages: {plain: {}}");
  world.run_for(15s);
  custom(group("all", "reboot"));
  const auto pods = [&](bool of_commands) {
    auto found = step_pods();
    std::erase_if(found, [&](const sim::Object& pod) { return pod.name().contains("plain") == of_commands; });
    return found;
  };
  ASSERT_TRUE(world.run_until([&] { return !pods(true).empty(); }, 1h));
  for (const auto& pod : pods(false)) world.remove(kube::pods, pod.key());
  for (const auto& job : world.list(kube::jobs)) world.remove(kube::jobs, job.key());
  forget_stories();
  world.run_for(5min);
  EXPECT_EQ(story("a"), "");
}

TEST_F(Operations, WithNoLimitStatedOneNodeIsHeldAtATime) {
  nodes("a b c d e f g h i j");
  custom(group("g", "reboot") + "," + group("h", "reboot", "createStrategy: Parallel"));
  settle();
  EXPECT_EQ(phase(), "Succeeded");
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(Operations, ASelectorThatMatchesNoNodeIsQuotedFromTheStartAndFailsNothing) {
  nodes("a");
  constexpr Text misspelt = R"({metadata: {name: h}, spec: {nodeSelector: {matchLabels: {pool: gup}},
                                template: {spec: {commands: [{pass: {}}]}}}})";
  constexpr Text sentence = R"(group h: the node selector "pool=gup" matches no node)";
  custom(fmt::format("{},{},{}", group("g", "one"), misspelt, group("i", "two", "nodeFilter: Tail")));
  run_to_command("a:one");
  EXPECT_THAT(condition(sim::operations, "job", "NoNodeSelected"), testing::EndsWith(sentence));
  settle();
  label("a", "pool", "gup");
  settle();
  EXPECT_EQ(ready(), fmt::format("True Succeeded: every group has succeeded; {}", sentence));
  EXPECT_THAT(condition(sim::operations, "job", "NoNodeSelected"), testing::EndsWith(sentence));
}

// An Operation on ten nodes whose pods are refused, as by a quota.
class RefusedCommandPods : public OperationScenario {
 protected:
  void expect_back_off_and_a_steady_reason(Text disruption) {
    nodes("a b c d e f g h i j");
    connection->inject([](const kube::Request& request) {
      const bool creates_pod = request.method == kube::Method::Post && request.path.ends_with("/pods");
      return creates_pod ? sim::Fault::refuse(403) : sim::Fault();
    });
    custom(group("g", "flash", fmt::format("createStrategy: Parallel, maxParallel: 10, {}", disruption)));
    world.run_for(30s);
    ASSERT_LT(connection->writes(), 170);
    const int writes = connection->writes();
    world.observe([this](const sim::Change& change) {
      changes_ += change.kind->is(sim::runtime_tasks) || change.kind->is(sim::operations) ? 1 : 0;
    });
    world.run_for(5min);
    EXPECT_LE(connection->writes() - writes, 110);  // One from each node every 30 s.
    EXPECT_EQ(changes_, 0);
    EXPECT_EQ(task("a")["status"]["waitingReason"].text(), "WriteRefused");
    EXPECT_THAT(ready(), testing::AllOf(StartsWith("False WriteRefused"), HasSubstr("injected fault 403")));
    connection->inject({});
    settle();
    EXPECT_EQ(phase(), "Succeeded");
  }

 private:
  int changes_ = 0;
};

TEST_F(RefusedCommandPods, AreAskedForLessAndLessOften) {
  expect_back_off_and_a_steady_reason("disruption: None");
}

TEST_F(RefusedCommandPods, AreAskedForLessAndLessOftenUnderAHold) {
  expect_back_off_and_a_steady_reason("disruption: Cordon");
}

TEST_F(Operations, TwoThatTakeTurnsAtBeingRefusedStillBackOff) {
  nodes("a");
  int tries = 0;
  connection->inject([&](const kube::Request& request) {
    const bool creates_pod = request.method == kube::Method::Post && request.path.ends_with("/pods");
    tries += creates_pod ? 1 : 0;
    return creates_pod ? sim::Fault::refuse(403) : sim::Fault();
  });
  custom(group("g", "flash", "disruption: Cordon"));
  world.run_for(5s);
  operation(fmt::format("custom: {{workflow: [{}]}}", group("g", "one", "disruption: None")), "other");
  world.run_for(5min);
  EXPECT_LE(tries, 30);
  connection->inject({});
  settle();
  EXPECT_THAT(ran, testing::AllOf(HasSubstr("a:flash"), HasSubstr("a:one")));
}

TEST_F(Operations, ANewMachineUnderADeletedNodesNameRunsNoneOfItsCommands) {
  nodes("a");
  for (const Text program : {"reboot", "flash"}) {
    custom(group("g", program));
    ASSERT_TRUE(world.run_until([&] { return !step_pods().empty(); }, 1h));
    stop();
    world.remove(kube::nodes, "a");
    sim::add_node(world, "a");
    world.run_for(10min);
    EXPECT_EQ(reboots() + ran, "0") << program;
    world.remove(sim::operations, "job");
    restart();
    settle();
  }
}

TEST_F(Operations, ACommandWhoseNodeRebootsBeforeItBeginsIsOrderedAgain) {
  nodes("a");
  custom(group("g", "flash", "disruption: None"));
  ASSERT_TRUE(world.run_until([&] { return !step_pods().empty(); }, 1h));
  world.kubelets().reboot("a");
  settle();
  EXPECT_EQ(ran + " " + phase(), "a:flash Succeeded");
}

TEST_F(Operations, ARebootIsNotJudgedByABootIdThatTheWatchHasYetToCorrect) {
  nodes("a");
  custom(group("g", "flash reboot"));
  run_to_command("a:flash");
  world.patch(sim::operations, "job", "spec: {paused: true}");
  settle();
  connection->lag_watches(
      [](const sim::Change& change) { return change.kind->is(kube::nodes) ? 20min : 0min; });
  world.kubelets().reboot("a");
  world.run_for(10min);
  world.patch(sim::operations, "job", "spec: {paused: false}");
  world.run_for(1h);
  settle();
  EXPECT_EQ(reboots() + " " + phase(), "2 Succeeded");
}

}  // namespace
}  // namespace refit::scenarios
