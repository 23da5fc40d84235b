#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "model/hold.hpp"
#include "model/pod.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

// A simulated kubelet cannot adopt such a pod's containers, so it is made to start the same pod again.
bool is_under_way(const model::Pod& pod) {
  return pod.phase == model::Phase::Running && (pod.command || !pod.ready());
}

// Today's operator takes over a cluster that a released one left: see tests/released/b1c2980/README.md.
class ReleasedCluster : public Scenario {
 protected:
  ReleasedCluster() : Scenario({.start = sim::Timing().start + 33min}) {}

  void take_over(Text fixture) {
    stop();
    const auto path = fmt::format("{}/tests/released/b1c2980/{}.yaml", REFIT_SOURCE_DIR, fixture);
    auto objects = parse_yaml(read_file(path, 1U << 20U).value()).value();
    for (auto& object : objects) {
      const JsonView view(object);
      stored_uids.insert(view["metadata"]["uid"].string());
      if (view["kind"].text() == "Pod" && is_under_way(model::Pod::from_json(view)))
        object.as_object()["status"] = {{"phase", "Pending"}};
      ASSERT_TRUE(world.api().import(std::move(object.as_object())).has_value());
    }
    restart();
  }

  // The node is down. Its host remembers the reboot that the pod there asked for, and no other.
  void come_back_from_reboot(Text node) {
    for (const auto& pod : world.pods_on(node)) {
      for (const JsonView container : pod["spec"]["initContainers"].array()) {
        const auto asked = sim::usual_fate({.pod = pod, .container = container}).reboot_key;
        behave(container["name"].text(), node, [asked](sim::Fate& fate) {
          if (fate.reboot_key == asked) fate.reboot_key.clear();
        });
      }
    }
    world.run_for(20s);
    world.kubelets().power_on(node);
  }

  // A node's story without the words that a hold or a pull of images adds.
  std::string work_on(Text node) {
    const auto told = story(node);
    auto words = split(told, ' ');
    std::erase_if(words, [](Text word) { return word != "reboot" && !word.contains(':'); });
    return join(words, " ");
  }

  void expect_no_hold_left() const {
    EXPECT_EQ(cordoned(), "");
    for (const auto& node : world.list(kube::nodes)) {
      for (const Text key :
           {model::own::hold, model::autoscaler_annotations[0], model::autoscaler_annotations[1]})
        EXPECT_EQ(node.annotation(key), "") << node.name();
      for (const Text type :
           {model::maintenance_condition, model::draining_condition, model::drained_condition})
        EXPECT_FALSE(node.condition(type)) << node.name() << " has " << type;
    }
  }

  std::set<std::string, std::less<>> stored_uids;
};

TEST_F(ReleasedCluster, PackagesGoOnFromADrainAStageAndAReboot) {
  take_over(api.singular);
  come_back_from_reboot("d");
  world.run_for(10min);
  EXPECT_EQ(cordoned(), "b");
  EXPECT_EQ(work_on("b"), "");

  free_pod("db");
  settle();
  const std::string after_config = "demo:interrupt reboot demo:post-interrupt";
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(work_on("b"), "evict:db demo:apply demo:config " + after_config);
  EXPECT_EQ(work_on("c"), after_config);
  EXPECT_EQ(work_on("d"), "reboot demo:post-interrupt");
  EXPECT_EQ(work_on("e"), "demo:apply demo:config " + after_config);
  EXPECT_EQ(reboots(), "0 1 1 0 1");  // Counted as a node goes down, which d had done before.
  EXPECT_LE(most_cordoned, 3);
  EXPECT_EQ(statuses(), "complete complete complete complete complete");
  EXPECT_EQ(status()["status"].text(), "complete");
  expect_no_hold_left();
}

TEST_F(ReleasedCluster, AnOperationGoesOnFromACommand) {
  take_over("operation");
  settle();
  std::vector<std::string> ran;
  for (const auto& launch : world.kubelets().launches()) {
    const auto request = sim::CommandAgent::request_of(launch);
    const auto* exec = request ? request->command.as<host::Exec>() : nullptr;
    if (exec != nullptr && !stored_uids.contains(launch.pod.uid()))
      ran.push_back(fmt::format("{}:{}", launch.node(), exec->command.front()));
  }
  EXPECT_THAT(ran, testing::ElementsAre("c:one", "c:two"));
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(reboots(), "0 1 1");
  EXPECT_EQ(world.get(sim::operations, "job")["status"]["phase"].text(), "Succeeded");
  expect_no_hold_left();
}

TEST_F(ReleasedCluster, ADaemonSetRolloutGoesOnFromARestart) {
  take_over("daemon-set-rollout");
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(story("b"), "uncordon");
  EXPECT_EQ(work_on("c"), "evict:driver");
  for (const auto& node : world.list(kube::nodes)) {
    EXPECT_EQ(node.label("rollout.refit.dev/accel"), "upgrade-done");
    EXPECT_EQ(node.label("example.com/plugin"), "wanted");
  }
  EXPECT_THAT(condition(sim::daemon_set_rollouts, "accel", "Ready"), StartsWith("True"));
  expect_no_hold_left();
}

TEST_F(ReleasedCluster, ANodeHoldKeepsItsNodeUntilItIsDeleted) {
  take_over("node-hold");
  settle();
  EXPECT_EQ(story("a"), "");
  EXPECT_EQ(cordoned(), "a");
  EXPECT_THAT(condition(sim::node_holds, "repair", "Ready"), StartsWith("True"));

  world.remove(sim::node_holds, "repair");
  settle();
  expect_no_hold_left();
}

}  // namespace
}  // namespace refit::scenarios
