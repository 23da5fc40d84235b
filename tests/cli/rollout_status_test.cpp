#include <random>

#include "cli/insight/board.hpp"
#include "cli/outage_patience.hpp"
#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

TEST_F(FleetPlugin, RolloutStatusPrintsPlainLinesUntilTheLastNodeIsBack) {
  change_demo("interruptionBudget: {count: 1}");
  operate(0s);
  const Ran ran = run("rollout status demo");
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.out,
              testing::ContainsRegex("1 of 3 nodes done, 1 working, 1 waiting; about 2m[0-9]+s left"));
  EXPECT_THAT(ran.out, testing::EndsWith(named("Skyhook/demo is complete\n")));
  EXPECT_FALSE(ran.out.contains('\x1b') || ran.out.contains("blocked")) << ran.out;
  EXPECT_EQ(world.reboots("c"), 1);
  EXPECT_FALSE(world.node("c").cordoned());
}

TEST_F(FleetPlugin, RolloutStatusNamesABlockerOnceAndFailsAtItsTimeout) {
  add_guarded_pod("a");
  operate(0s);
  const Ran ran = run("rollout status Skyhooks.skyhook.nvidia.com/demo --timeout 3m");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, HasSubstr("blocked (PodDisruptionBudget): a: "));
  EXPECT_EQ(ran.out.find("relax"), ran.out.rfind("relax"));
  EXPECT_THAT(ran.err, HasSubstr("not complete after 3m"));
}

TEST_F(FleetPlugin, RolloutStatusFailsWithTheRolloutOrItsObject) {
  make_steps([](sim::Fate& fate) { fate.exit_code = 3; });
  change_demo("interruptionBudget: {percent: 100}");
  operate(0s);
  EXPECT_THAT(run("rollout status demo").err, HasSubstr("has failed on 3 nodes"));
  EXPECT_THAT(run("rollout status other").err, HasSubstr("Skyhook/other not found"));
  EXPECT_THAT(run("rollout status pod/demo").err, HasSubstr("the kinds are Skyhook, NodeWright, NodeHold"));
  inject_at("watch=true", sim::Fault::refuse(403));
  EXPECT_THAT(run("rollout status demo").err, HasSubstr("403"));
}

TEST_F(FleetPlugin, RolloutStatusInJsonIsOneDocumentHoweverItEnds) {
  change_demo("interruptionBudget: {percent: 100}");
  add_guarded_pod("a");
  terminal = Screen{80, 24, true};
  operate(0s);
  const Ran late = run("rollout status demo --timeout 10m -o json");
  EXPECT_EQ(late.code, 1);
  const json::value blocked = parse_json(late.out).value_or(nullptr);
  ASSERT_TRUE(blocked.is_object()) << late.out;
  EXPECT_EQ(blocked.at("complete"), false);
  EXPECT_EQ(blocked.at("summary"),
            yaml("{nodes: 3, done: 2, skipped: 0, waiting: 0, working: 0, blocked: 1, failed: 0}"));
  EXPECT_EQ(blocked.at("nodes").at(0).at("reason"), "PodDisruptionBudget");

  world.apply(budget("db", "db", 0));
  const Ran done = run("rollout status demo -o yaml");
  EXPECT_EQ(done.code, 0);
  EXPECT_EQ(yaml(done.out).at("complete"), true);
}

TEST(OutagePatience, AreFinalUnlessTheServerHasJustComeBack) {
  const Error denied{ErrorKind::Denied};
  const Instant start;
  OutagePatience patience;
  EXPECT_TRUE(patience.final(denied, start));
  EXPECT_FALSE(patience.final(Error{ErrorKind::Unavailable}, start));
  EXPECT_FALSE(patience.final(denied, start + 30s));
  EXPECT_TRUE(patience.final(denied, start + 3min));
  EXPECT_FALSE(patience.final(std::nullopt, start + 3min));
}

TEST_F(FleetPlugin, RolloutStatusGivesTheTerminalBackOnCtrlC) {
  terminal = Screen{80, 24, true};
  ctrl_c_after = 20s;
  change_demo("interruptionBudget: {percent: 100}");
  operate(0s);
  const Ran ran = run("rollout status demo");
  EXPECT_EQ(ran.code, 130);
  EXPECT_THAT(ran.out, testing::StartsWith("\x1b[?1049h"));
  EXPECT_THAT(ran.out, HasSubstr(named("\x1b[?1049lSkyhook/demo: 0 of 3 nodes done, 3 working\n")));
}

TEST_F(FleetPlugin, ASlowCommandShowsProgressOnATerminalAndNowhereElse) {
  const std::string quick = run("plan --at 2026-02-01T00:00:00Z").out;
  link.set_latency(400ms);
  EXPECT_EQ(run("plan --at 2026-02-01T00:00:00Z").out, quick);
  terminal = Screen{80, 24, true};
  const std::string slow = run("plan --at 2026-02-01T00:00:00Z").out;
  EXPECT_THAT(slow, testing::StartsWith("\r\x1b[KAsking the API server"));
  EXPECT_THAT(slow, testing::EndsWith("\r\x1b[K" + quick));
}

TEST(RolloutBoard, FitsEveryScreenAndNeverHidesAFailedNode) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Board board{.work = {.id = {"Skyhook", "demo"}}};
    const std::size_t nodes = 1 + random() % (round % 10 == 0 ? 2000 : 30);
    const std::size_t zones = 1 + random() % 30;
    for (std::size_t node = 0; node < nodes; ++node) {
      const auto outlook = node == nodes / 2 ? Outlook::Failed : static_cast<Outlook>(random() % 5);
      board.work.findings.push_back(
          {.outlook = outlook, .reason = "Reason", .cause = std::string(random() % 200, 'y') + "\n\x1b[2J"});
      board.zones[fmt::format("zone-{}", node % zones)].push_back(outlook);
    }
    const Screen screen{1 + random() % 120, 1 + random() % 50, false};
    const auto lines = render_board(board, screen, {});
    ASSERT_LE(lines.size(), screen.rows);
    bool in_grid = false;
    for (const std::string& line : lines) {
      ASSERT_TRUE(line.size() <= screen.columns && !line.contains('\x1b') && !line.contains('\n')) << line;
      in_grid = in_grid || (line.contains('X') && !line.starts_with('[') && !line.contains("X failed") &&
                            !line.starts_with("X "));
    }
    ASSERT_TRUE(in_grid || screen.columns < 30 || screen.rows < 8) << join(lines, "\n");
  }
}

}  // namespace
}  // namespace refit::cli
