#include "scenario.hpp"

namespace refit::scenarios {
namespace {

// The Skyhook "demo" reboots a and b, one at a time.
class Succession : public Cluster {
 public:
  Succession() {
    nodes("a b");
    create(sim::skyhooks, "Skyhook", "demo", spec());
  }

  static json::value spec() {
    return mapping(
        "interruptionBudget: {count: 1}, packages: {demo: {image: example.com/demo, version: 1.0.0, "
        "configMap: {k: v}, interrupt: {type: reboot}}}");
  }
  void make_heir() { create(sim::nodewrights, "NodeWright", "demo", spec()); }

  void expect_each_node_rebooted_once() {
    EXPECT_EQ(reboots(), "1 1");
    EXPECT_EQ(cordoned(), "");
    EXPECT_EQ(most_cordoned, 1);
    EXPECT_EQ(statuses(), "complete complete");
    for (const auto& node : world.list(kube::nodes))
      EXPECT_THAT(node.text(), Not(HasSubstr("skyhook.nvidia.com/")));
  }
};

class NodeWrightOnlySuccession : public testing::Test, public Succession {};

TEST_F(NodeWrightOnlySuccession, TheHeirOfAFinishedSkyhookRunsNothing) {
  settle();
  const auto before = world.kubelets().launches().size();
  make_heir();
  settle();
  EXPECT_EQ(world.kubelets().launches().size(), before);
  expect_each_node_rebooted_once();
  EXPECT_THAT(condition(sim::skyhooks, "demo", "Ready"), StartsWith("False Superseded"));
  for (const auto& map : world.list(kube::config_maps)) {
    if (!map.label("refit.dev/history").empty()) continue;
    EXPECT_EQ(map.controller()["kind"].text(), "NodeWright");
  }

  world.remove(sim::skyhooks, "demo");
  settle();
  EXPECT_FALSE(world.get(sim::skyhooks, "demo"));
  EXPECT_EQ(world.kubelets().launches().size(), before);
  expect_each_node_rebooted_once();
}

TEST_F(NodeWrightOnlySuccession, ASupersededSkyhookNeverRunsAgain) {
  run_to("a", "uncordon");
  make_heir();
  settle();
  world.remove(sim::nodewrights, "demo");
  settle();
  forget_stories();
  nodes("c");
  settle();
  EXPECT_EQ(story("a") + story("b") + story("c"), "");
}

TEST_F(NodeWrightOnlySuccession, APodThatLandsAfterTheHeirHasComeAndGoneIsRemoved) {
  std::string late;
  connection->inject([&](const kube::Request& request) {
    if (!request.path.ends_with("/pods") || request.method != kube::Method::Post) return sim::Fault();
    late = request.body_text();
    return sim::Fault::refuse(500);
  });
  ASSERT_TRUE(world.run_until([&] { return !late.empty(); }, 5min));
  make_heir();
  settle();
  world.remove(sim::nodewrights, "demo");
  settle();
  world.apply(late);
  ASSERT_FALSE(step_pods().empty());
  world.run_for(1h);
  EXPECT_TRUE(step_pods().empty());
}

TEST_F(NodeWrightOnlySuccession, ALatePodsSuccessDoesNotReleaseTheNodeUnderAStuckJobForTheSameStage) {
  std::string late;
  connection->inject([&](const kube::Request& request) {
    if (!request.path.ends_with("/pods") || !request.body_text().contains("post-interrupt"))
      return sim::Fault();
    late = request.body_text();
    return sim::Fault::refuse(500);
  });
  ASSERT_TRUE(world.run_until([&] { return !late.empty(); }, 10min));
  behave("demo-init", "a", [](sim::Fate& fate) { fate.pull_error = "not found"; });
  make_heir();
  world.run_for(30s);
  const auto stuck = step_pod();
  ASSERT_EQ(stuck.controller()["kind"].text(), "Job");

  // Under another name, its first container escapes the fault.
  world.apply(late.replace(late.find("demo-init"), 4, "late"));
  run_to("a", "uncordon");
  EXPECT_FALSE(world.get(kube::pods, stuck.key()));
  mend();
  settle();
  expect_each_node_rebooted_once();
}

TEST(NodeWrightOnlyTakeover, AtAnyStageAndWithTheOperatorKilledAtAnyWriteEachNodeRebootsOnce) {
  for (const Text stage : {"cordon", "demo:config", "demo:interrupt", "reboot", "demo:post-interrupt"}) {
    for (int writes = 1; writes <= 14; ++writes) {
      SCOPED_TRACE(fmt::format("at {}, killed after {} writes", stage, writes));
      Succession cluster;
      int seen = 0;
      cluster.run_to("a", stage);
      cluster.make_heir();
      cluster.world.observe([&](const sim::Change& change) { seen += change.writer == "operator" ? 1 : 0; });
      ASSERT_TRUE(cluster.world.run_until([&] { return seen >= writes; }, 1h));
      cluster.restart();
      cluster.settle();
      cluster.expect_each_node_rebooted_once();
    }
  }
}

TEST_F(NodeWrightOnlySuccession, StateUnderBothNamesIsNeverMerged) {
  settle();
  make_heir();
  settle();
  annotate("a", "skyhook.nvidia.com/cordon_demo", "true");
  annotate("a", "skyhook.nvidia.com/nodeState_demo", "{}");
  settle();
  expect_each_node_rebooted_once();
}

TEST_F(NodeWrightOnlySuccession, ASkyhookEditedSinceUpstreamCopiedItStopsBoth) {
  settle();
  forget_stories();
  stop();
  make_heir();
  world.patch(sim::nodewrights, "demo",
              "metadata: {annotations: {nodewright.nvidia.com/mirrored-generation: '1'}}");
  world.patch(sim::skyhooks, "demo", "spec: {packages: {demo: {version: 2.0.0}}}");
  restart();
  settle();
  EXPECT_EQ(story("a") + story("b"), "");
  EXPECT_THAT(condition(sim::skyhooks, "demo", "Ready"), HasSubstr("Neither runs until you delete"));
  world.remove(sim::nodewrights, "demo");
  settle();
  EXPECT_EQ(reboots(), "2 2");
}

TEST(NodeWrightOnlyTakeover, ASkyhookDeletedBeforeItIsSupersededUninstallsNothing) {
  for (const Duration lag : {0s, 15s}) {
    SCOPED_TRACE(fmt::format("NodeWrights are heard of {} late", format_duration(lag)));
    auto spec = Succession::spec();
    apply_merge_patch(spec, mapping("packages: {demo: {uninstall: {enabled: true}}}"));
    Cluster cluster;
    cluster.nodes("a");
    cluster.create(sim::skyhooks, "Skyhook", "demo", spec);
    cluster.settle();
    cluster.forget_stories();
    cluster.connection->lag_watches(
        [lag](const sim::Change& change) { return change.kind->is(sim::nodewrights) ? lag : 0s; });
    cluster.create(sim::nodewrights, "NodeWright", "demo", spec);
    cluster.world.remove(sim::skyhooks, "demo");
    cluster.settle();
    EXPECT_EQ(cluster.story("a"), "");
    EXPECT_EQ(cluster.statuses(), "complete");
    EXPECT_FALSE(cluster.world.get(sim::skyhooks, "demo"));
  }
}

TEST(NodeWrightOnlyPolicies, OneIsSoughtInTheOtherGroupToo) {
  Cluster cluster;
  cluster.nodes("a b");
  cluster.create(sim::deployment_policies, "DeploymentPolicy", "old",
                 mapping("default: {budget: {count: 1}, strategy: {fixed: {}}}"));
  cluster.rebooting("deploymentPolicy: old");
  cluster.settle();
  EXPECT_EQ(cluster.statuses(), "complete complete");
  EXPECT_EQ(cluster.most_cordoned, 1);
}

TEST(NodeWrightOnlyBudgets, BothKindsShareOne) {
  Cluster cluster;
  cluster.nodes("a b");
  cluster.create(sim::skyhooks, "Skyhook", "other", Succession::spec());
  cluster.rebooting(one_at_a_time);
  cluster.settle();
  EXPECT_EQ(cluster.reboots(), "2 2");
  EXPECT_EQ(cluster.most_cordoned, 1);
}

}  // namespace
}  // namespace refit::scenarios
