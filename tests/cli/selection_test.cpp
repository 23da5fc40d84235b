// Which nodes a piece of work is about, as each command counts them.

#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

class Selection : public FleetPlugin {
 protected:
  void expect_totals(std::int64_t nodes, std::int64_t complete) {
    const auto is_complete = [](JsonView row) { return row["status"].text() == "complete"; };
    const json::value status = yaml(run("node status -o json").out);
    EXPECT_EQ(status.as_array().size(), nodes);
    EXPECT_EQ(std::ranges::count_if(status.as_array(), is_complete), complete);
    EXPECT_THAT(run("node list --skyhook demo").out,
                HasSubstr(fmt::format("{} nodes ({} complete", nodes, complete)));
    EXPECT_THAT(run("rollout status demo --timeout 1ms").out,
                HasSubstr(fmt::format("{} of {} nodes done", complete, nodes)));
  }

  void expect_quoted(std::initializer_list<const char*> lines) {
    for (const char* line : lines) {
      const Ran ran = run(line);
      EXPECT_THAT(ran.out + ran.err, HasSubstr(R"(the node selector "pool=gup" matches no node)")) << line;
      EXPECT_THAT(ran.out, Not(HasSubstr("0 of 0"))) << line;
      EXPECT_EQ(ran.code, 0) << line << ran.err;
    }
  }
};

TEST_F(Selection, EveryCommandGivesOneTotal) {
  change_demo("interruptionBudget: {count: 1}");
  set_policy("release: {waitForDaemonSets: [default/cni]}");
  expect_totals(3, 0);
  operate(5min);  // The first node has its packages, and is not yet released.
  expect_totals(3, 0);
  EXPECT_THAT(run("node list --skyhook demo").out, HasSubstr("1 in progress, 2 not started)"));
  set_policy("");
  operate(30s);
  expect_totals(3, 1);
  operate(10min);
  change_demo(
      "nodeSelectors: {matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [a]}]}");
  operate(1min);
  expect_totals(2, 2);
}

TEST_F(Selection, ANodeThatHasLeftIsNamedAndShownOnRequest) {
  operate(15min);
  change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: b}}");
  EXPECT_THAT(run("node status").err, HasSubstr("no longer selects a, c"));
  EXPECT_THAT(run("node status a").out, HasSubstr("a     demo     complete"));
}

TEST_F(Selection, ASkyhookThatSelectsNothingIsLegalAndQuoted) {
  change_demo("nodeSelectors: {matchLabels: {pool: gup}}");
  operate(1min);
  expect_quoted({"rollout status demo", "plan", "why a", "node status", "node list --skyhook demo",
                 "package status driver --skyhook demo", "package logs driver --skyhook demo",
                 "pause demo -y", "resume demo -y"});
  EXPECT_THAT(run("rollout status demo -o json").out, HasSubstr("matches no node"));
}

TEST_F(Selection, AStopThatStopsNothingIsQuoted) {
  set_policy("maxUnavailable: 0, nodeSelector: {matchLabels: {pool: gup}}");
  operate(15min);
  expect_quoted({"rollout status demo", "plan", "why a", "node status", "node list --skyhook demo",
                 "run a -y -- true"});
}

TEST_F(Selection, AnOperationsGroupThatSelectsNothingIsQuoted) {
  world.apply(operation("matchLabels: {pool: gup}"));
  expect_quoted({"plan"});
  operate(1min);
  expect_quoted({"rollout status operation/job"});
}

TEST_F(Selection, ASelectorOnTheCommandLineIsQuoted) {
  for (const char* line : {"run -l pool=gup -y -- true", "node reboot -l pool=gup -y"})
    EXPECT_EQ(run(line).err, "Error: the node selector \"pool=gup\" matches no node\n");
  expect_quoted({"update-state demo tuning 1.0 config complete -l pool=gup -y"});
}

}  // namespace
}  // namespace refit::cli
