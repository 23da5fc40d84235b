#include "fixtures.hpp"
#include "plugin_fixture.hpp"

namespace refit::cli {
namespace {

class Installed : public Plugin {
 protected:
  Installed() {
    for (const char* node : {"a", "b"}) {
      add_node(node, {"driver 2.0 post-interrupt complete", "tuning 1.0 config complete 2"});
      for (const auto& key :
           {api.node_status("demo"), api.node_release("demo"), api.cordon("demo"), api.node_state("other")}) {
        annotate(node, key, "{}");
      }
    }
    world.patch(rollouts, "demo",
                R"(status: {nodeOrderOffset: 7, nodePriority: {a: "2026-01-01T00:00:00Z"},
      compartmentStatuses: {gpu: {matched: 2, batchState: {currentBatch: 4, completedNodes: 2, shouldStop: true}}}})",
                sim::Part::Status);
  }

  std::vector<std::string> annotations_of(std::string_view node) {
    std::vector<std::string> keys;
    for (const auto& [key, value] : world.node(node).metadata()["annotations"].string_map())
      keys.push_back(key);
    return keys;
  }

  JsonView batch_state() { return demo()["status"]["compartmentStatuses"]["gpu"]["batchState"]; }

  // Runs once, while the plugin's first patch is on its way.
  void before_first_patch(std::function<void()> change) {
    link.inject([change = std::move(change)](const kube::Request& request) mutable {
      if (request.method == kube::Method::Patch && change) std::exchange(change, {})();
      return sim::Fault();
    });
  }
};

TEST_F(Installed, NothingIsWrittenInADryRunOrWithoutAYes) {
  for (const std::string line :
       {"pause demo", "disable demo", "reset demo", "dp reset demo", "node reset a --skyhook demo",
        "package rerun tuning --skyhook demo --node a", "update-state demo tuning 1.0 apply erroring"}) {
    EXPECT_THAT(run(line + " -y --dry-run").out, testing::EndsWith("[dry-run] No changes applied\n")) << line;
    EXPECT_THAT(run(line + " --confirm=false", "yep\n").out, testing::EndsWith("Continue? [y/N]: Aborted.\n"))
        << line;
    const Ran unanswered = run(line);
    EXPECT_EQ(unanswered.code, 1) << line;
    EXPECT_THAT(unanswered.err, HasSubstr("--confirm")) << line;
  }
  EXPECT_EQ(run("node ignore a --dry-run").code, 0);
  EXPECT_EQ(run("resume demo").code, 0);
  EXPECT_EQ(link.writes(), 0);
}

TEST_F(Installed, PauseAndDisableAreIndependent) {
  EXPECT_EQ(run("pause demo", "YES\r\n").out,
            named("This will pause Skyhook \"demo\". Continue? [y/N]: Skyhook \"demo\" paused\n"));
  run("disable demo -y");
  EXPECT_EQ(demo().annotation(api.pause()), "true");
  run("resume demo -y");
  EXPECT_EQ(demo().metadata()["annotations"].string_map(), (StringMap{{api.disable(), "true"}}));
  EXPECT_EQ(run("enable demo -y").out, named("Skyhook \"demo\" enabled\n"));
  EXPECT_FALSE(demo().metadata()["annotations"]);
}

TEST_F(Installed, PauseRefusesAMissingSkyhookOrAnOperatorThatWouldNotNotice) {
  EXPECT_EQ(run("pause node -y").err, "Error: Skyhook \"node\" not found, and no NodeWright has that name\n");
  annotate("demo", api.release(), "v0.7.6", rollouts);
  EXPECT_THAT(run("pause demo -y").err, HasSubstr("needs v0.8.0"));
  EXPECT_EQ(link.writes(), 0);
}

TEST_F(Installed, ResetClearsNodesAndBatchesButKeepsTheMarkOfALiveCordon) {
  world.cordon("b");
  EXPECT_THAT(run("reset demo -y").out, HasSubstr("Nodes to reset (2):\n  - a (2 packages)\n"));
  EXPECT_THAT(annotations_of("a"), testing::ElementsAre(api.node_state("other")));
  EXPECT_THAT(annotations_of("b"), testing::ElementsAre(api.cordon("demo"), api.node_state("other")));
  EXPECT_TRUE(world.node("b").cordoned());
  EXPECT_EQ(demo()["status"]["nodeOrderOffset"].optional_integer(), 0);
  EXPECT_FALSE(demo()["status"]["nodePriority"]);
  EXPECT_EQ(batch_state()["currentBatch"].integer(), 1);
  EXPECT_FALSE(batch_state()["shouldStop"].boolean(true));
}

TEST_F(Installed, ResetKeepsTheMarkOfACordonPlacedAfterItLooked) {
  before_first_patch([&] { world.cordon("a"); });
  EXPECT_EQ(run("node reset a --skyhook demo -y").code, 0);
  EXPECT_THAT(annotations_of("a"),
              testing::ElementsAre(api.cordon("demo"), api.node_state("other"), api.node_release("demo")));
  EXPECT_NE(state_on("b"), "");
  EXPECT_EQ(batch_state()["currentBatch"].integer(), 4);
}

TEST_F(Installed, ResetOfSomethingThatDoesNotExistSucceeds) {
  const Ran ran = run("reset nothing --confirm");
  EXPECT_EQ(ran.code, 0);
  EXPECT_EQ(ran.out, "No nodes have state for Skyhook \"nothing\"\n");
}

TEST_F(Installed, ResetOfOnePackageLeavesTheRest) {
  run("reset demo -y --package driver:1.0");
  EXPECT_EQ(link.writes(), 0);
  run("reset demo -y --package driver:2.0");
  EXPECT_EQ(state_on("a"), state_text({"tuning 1.0 config complete 2"}));
  run("reset demo -y --package tuning");
  EXPECT_THAT(annotations_of("a"), Not(testing::Contains(api.node_state("demo"))));
  EXPECT_EQ(batch_state()["currentBatch"].integer(), 4);
}

TEST_F(Installed, ANodeThatFailsDoesNotStopTheOthers) {
  inject_at("/nodes/a", sim::Fault::refuse(403));
  const Ran ran = run("reset demo -y --skip-batch-reset");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, HasSubstr("Errors resetting some nodes:\n  - a: "));
  EXPECT_THAT(ran.out, HasSubstr("Successfully reset 1 node(s)"));
  EXPECT_EQ(state_on("b"), "");
  EXPECT_EQ(batch_state()["currentBatch"].integer(), 4);
}

TEST_F(Installed, BatchResetLeavesNodesAndTheirOrder) {
  EXPECT_THAT(run("deployment-policy reset demo -y").out,
              HasSubstr("  - gpu: batch 4, 2 completed, 0 failed\n"));
  EXPECT_EQ(batch_state()["completedNodes"].optional_integer(), 0);
  EXPECT_EQ(demo()["status"]["nodeOrderOffset"].integer(), 7);
  EXPECT_EQ(link.writes(), 1);
}

TEST_F(Installed, RerunKeepsWhatTheOperatorWroteMeanwhile) {
  before_first_patch([&] {
    annotate("a", api.node_state("demo"),
             state_text({"driver 2.0 apply in_progress", "tuning 1.0 config complete 2"}));
  });
  EXPECT_EQ(run("package rerun tuning --skyhook demo --node a --stage apply -y").code, 0);
  EXPECT_EQ(state_on("a"), state_text({"driver 2.0 apply in_progress", "tuning 1.0 apply in_progress 2"}));
}

TEST_F(Installed, RerunKeepsMembersThatItDoesNotKnow) {
  const std::string kept = R"("driver|2.0":{"name":"driver","stage":"apply","later":true})";
  annotate("a", api.node_state("demo"), "{" + kept + R"(,"tuning|1.0":{"stage":"config"}})");
  run("package rerun tuning --skyhook demo --node a -y");
  EXPECT_EQ(state_on("a"), "{" + kept + "}");
}

TEST_F(Installed, RerunOffersInterruptStagesOnlyToAPackageThatHasOne) {
  EXPECT_EQ(run("package rerun tuning --skyhook demo --node a --stage interrupt -y").err,
            "Error: invalid stage \"interrupt\": must be one of apply, config\n");
  EXPECT_EQ(run("package rerun driver --skyhook demo --node a --stage interrupt -y").code, 0);
  EXPECT_THAT(run("package rerun x --skyhook demo --node a").err,
              HasSubstr(R"(package "x" not found in skyhook "demo")"));
}

TEST_F(Installed, MalformedStateCannotBeEditedButCanBeReset) {
  annotate("a", api.node_state("demo"), "{broken");
  EXPECT_EQ(run("package rerun tuning --skyhook demo --node .* -y").code, 1);
  EXPECT_EQ(state_on("a"), "{broken");
  EXPECT_EQ(state_on("b"), state_text({"driver 2.0 post-interrupt complete"}));
  EXPECT_EQ(run("node reset a --skyhook demo -y").code, 0);
  EXPECT_EQ(state_on("a"), "");
}

TEST_F(Installed, UpdateStateOverwritesOrAddsButNeverBoth) {
  sim::add_node(world, "c");
  run("update-state demo tuning 1.0 apply erroring -y");
  const std::string overwritten =
      state_text({"driver 2.0 post-interrupt complete", "tuning 1.0 apply erroring"});
  EXPECT_EQ(state_on("a"), overwritten);
  EXPECT_EQ(state_on("c"), "");

  run("update-state demo tuning 1.0 config complete -y --add -l kubernetes.io/hostname");
  EXPECT_EQ(state_on("a"), overwritten);
  EXPECT_EQ(state_on("c"), state_text({"tuning 1.0 config complete"}));

  for (const char* rest : {"1.0 config complete --add", "1.1 config complete", "1.0 config done",
                           "1.0 config complete --node z"}) {
    EXPECT_EQ(run(fmt::format("update-state -y demo tuning {}", rest)).code, 1) << rest;
  }
}

TEST_F(Installed, IgnoreWritesOnlyWhereItChangesSomething) {
  run("node ignore a");
  EXPECT_EQ(run("node ignore a b").out,
            "Ignoring 2 node(s):\n  - a\n  - b\n  a: already ignored\nSuccessfully ignored 1 node(s)\n");
  EXPECT_EQ(world.node("b").label(api.ignore()), "true");
  run("node unignore .*");
  EXPECT_FALSE(world.node("a").labels().contains(api.ignore()));
  EXPECT_EQ(link.writes(), 4);
}

TEST_F(Plugin, ReachesEveryNodeOfAFleetThatTakesSeveralPages) {
  for (int index = 0; index < 600; ++index) sim::add_node(world, fmt::format("n{}", index));
  EXPECT_THAT(run("node ignore n.*").out, HasSubstr("Successfully ignored 600 node(s)"));
}

}  // namespace
}  // namespace refit::cli
