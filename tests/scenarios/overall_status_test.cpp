#include "kinds/packages/resting.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class NodeWrightOnlyStatus : public Scenario {
 protected:
  NodeWrightOnlyStatus() { nodes("a"); }

  // "STATUS BOOTSTRAPPED"
  std::string labels(Text name = "a") {
    const auto node = world.node(name);
    return fmt::format("{} {}", node.label("nodewright.nvidia.com/status"),
                       node.label("nodewright.nvidia.com/bootstrapped"));
  }
  std::string bootstrapped_at() {
    return std::string(world.node("a").annotation("nodewright.nvidia.com/bootstrappedAt"));
  }
  void legacy_skyhook() {
    create(sim::skyhooks, "Skyhook", "old",
           mapping("packages: {bb: {image: example.com/bb, version: 1.0.0}}"));
  }
};

TEST_F(NodeWrightOnlyStatus, FollowsTheWorkAndTheBootstrapIsForGood) {
  slow("aa-apply", 1min);
  skyhook("packages: {aa: {}}");
  run_to("a", "aa:apply");
  EXPECT_EQ(labels(), "in_progress ");
  settle();
  EXPECT_EQ(labels(), "complete true");
  const auto first = bootstrapped_at();
  EXPECT_THAT(first, StartsWith("2026-01-01T00:01"));

  control("pause", true);
  settle();
  EXPECT_EQ(labels(), "paused true");
  control("pause", false);
  settle();
  EXPECT_EQ(labels(), "complete true");

  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(labels(), " true");
  EXPECT_EQ(bootstrapped_at(), first);
}

TEST_F(NodeWrightOnlyStatus, IsTheMostUrgentOfThoseThatAreEnabled) {
  fail("bb-apply");
  skyhook("packages: {aa: {}}");
  skyhook("packages: {bb: {}}", "later");
  skyhook("priority: 300, packages: {cc: {}}", "last");
  world.run_for(10min);
  EXPECT_EQ(statuses() + " " + statuses("later") + " " + statuses("last"), "complete erroring waiting");
  EXPECT_EQ(labels(), "erroring ");
  control("disable", true, "later");
  world.run_for(5min);
  EXPECT_EQ(labels(), "complete true");
}

TEST_F(NodeWrightOnlyStatus, CountsSkyhooksButOnlyOnANodeThatANodeWrightSelects) {
  nodes("b");
  label("a", "pool", "gpu");
  slow("bb-apply", 1min, "a");
  legacy_skyhook();
  skyhook("nodeSelectors: {matchLabels: {pool: gpu}}, packages: {aa: {}}");
  run_to("a", "bb:apply");
  EXPECT_EQ(labels(), "in_progress ");
  settle();
  EXPECT_EQ(labels(), "complete true");
  EXPECT_EQ(labels("b"), " ");
  label("a", "pool", {});
  settle();
  EXPECT_EQ(labels(), " true");
}

TEST_F(NodeWrightOnlyStatus, IsPutRightIfSomeoneChangesIt) {
  skyhook("packages: {aa: {}}");
  settle();
  label("a", "nodewright.nvidia.com/status", "erroring");
  settle();
  EXPECT_EQ(labels(), "complete true");
}

TEST_F(NodeWrightOnlyStatus, IsUnknownWhileAnInvalidOneSelectsTheNode) {
  skyhook("packages: {aa: {}}");
  skyhook("priority: 300, packages: {bb: {version: x}}", "later");
  settle();
  EXPECT_EQ(statuses() + " " + labels(), "complete unknown ");
}

TEST_F(NodeWrightOnlyStatus, CostsNoWriteOfItsOwn) {
  rebooting();
  skyhook("packages: {bb: {}}", "later");
  settle();
  EXPECT_EQ(labels(), "complete true");
  int carriers = 0;
  for (const auto& served : world.requests()) {
    const auto body = served.request.body_text();
    if (!body.contains("nvidia.com/status\"") && !body.contains("nvidia.com/bootstrapped")) continue;
    if (!served.request.path.contains("/nodes/")) continue;
    EXPECT_THAT(body, HasSubstr("nvidia.com/status_"));
    ++carriers;
  }
  EXPECT_GE(carriers, 2);
}

TEST(OverallStatus, WakesNoSkyhookThatRests) {
  packages::Resting resting;
  resting.on("a")[nullptr] = packages::Resting::Why::NoWork;
  model::Node before;
  before.name = "a";
  auto after = before;
  after.labels = {{"nodewright.nvidia.com/status", "complete"},
                  {"nodewright.nvidia.com/bootstrapped", "true"}};
  after.annotations = {{"nodewright.nvidia.com/bootstrappedAt", "2026-01-01T00:00:00Z"}};
  resting.node_changed({}, before, after);
  EXPECT_EQ(resting.on("a").size(), 1);
  after.labels["nodewright.nvidia.com/ignore"] = "true";
  resting.node_changed({}, before, after);
  EXPECT_EQ(resting.on("a").size(), 0);
}

}  // namespace
}  // namespace refit::scenarios
