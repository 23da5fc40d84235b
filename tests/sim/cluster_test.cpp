#include <gmock/gmock.h>

#include "client.hpp"
#include "fixtures.hpp"

namespace refit::sim {
namespace {

using testing::ElementsAre;

class Cluster : public testing::Test {
 protected:
  Cluster() { sim::add_node(world, "a"); }

  void add_step_pod(std::string_view init_containers, std::string_view volumes = "[]") {
    world.apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: step}}
spec:
  nodeName: a
  restartPolicy: OnFailure
  initContainers: {}
  containers: [{{name: pause, image: pause}}]
  volumes: {})",
                            init_containers, volumes));
  }

  void add_reboot_pod(std::string_view id) {
    add_step_pod(
        fmt::format(R"([{{name: interrupt, image: agent, env: [{{name: SKYHOOK_RESOURCE_ID, value: {}}}],
      args: [interrupt, /root, /copy, "eyJ0eXBlIjoibm9kZV9yZXN0YXJ0In0="]}}])",
                    id));
  }

  void remove_step_pod() {
    world.remove(kube::pods, "default/step");
    world.settle();
  }

  Object pod() { return world.get(kube::pods, "default/step"); }
  JsonView init_status(std::size_t index) {
    return pod()["status"]["initContainerStatuses"].items().at(index);
  }

  std::vector<std::string> started() {
    std::vector<std::string> names;
    for (const Launch& launch : world.kubelets().launches()) names.emplace_back(launch.name());
    return names;
  }

  std::vector<std::string> taints() {
    std::vector<std::string> keys;
    for (const JsonView taint : world.node("a")["spec"]["taints"].items())
      keys.push_back(taint["key"].string());
    return keys;
  }

  World world;
};

TEST_F(Cluster, InitContainersRunInOrderOnceTheirConfigMapExists) {
  add_step_pod("[{name: one, image: i}, {name: two, image: i}]", "[{name: v, configMap: {name: files}}]");
  world.settle();
  EXPECT_THAT(started(), ElementsAre());

  world.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: files}}");
  world.settle();
  EXPECT_THAT(started(), ElementsAre("one", "two", "pause"));
  EXPECT_EQ(init_status(1)["state"]["terminated"]["exitCode"].integer(-1), 0);
  EXPECT_EQ(pod().phase(), "Running");
  EXPECT_TRUE(pod().ready());
}

TEST_F(Cluster, AFailingContainerBacksOffWithItsLastMessageAndCanRecover) {
  world.behave([](const Launch&, Fate& fate) {
    fate.exit_code = 3;
    fate.message = "no disk";
  });
  add_step_pod("[{name: one, image: i}]");
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(init_status(0)["state"]["waiting"]["reason"].text(), "CrashLoopBackOff");
  EXPECT_EQ(init_status(0)["lastState"]["terminated"]["message"].text(), "no disk");
  EXPECT_EQ(init_status(0)["restartCount"].integer(), std::ssize(started()) - 1);

  world.behave({});
  EXPECT_TRUE(world.run_until([&] { return pod().ready(); }));
}

TEST_F(Cluster, AnImageThatCannotBePulledLeavesThePodPending) {
  world.behave([](const Launch&, Fate& fate) { fate.pull_error = "not found"; });
  add_step_pod("[{name: one, image: i}]");
  world.settle();
  EXPECT_EQ(init_status(0)["state"]["waiting"]["reason"].text(), "ImagePullBackOff");
  EXPECT_EQ(pod().phase(), "Pending");
}

TEST_F(Cluster, ASlowPodIsKilledAtTheEndOfItsGracePeriod) {
  world.behave([](const Launch&, Fate& fate) { fate.stops_after = 1h; });
  add_step_pod("[]");
  world.settle();
  world.remove(kube::pods, "default/step");
  world.run_for(29s);
  EXPECT_TRUE(pod().terminating());
  world.run_for(2s);
  EXPECT_FALSE(pod());
}

TEST_F(Cluster, AnInterruptRebootsOncePerResourceId) {
  const std::string first_boot = world.node("a")["status"]["nodeInfo"]["bootID"].string();
  add_reboot_pod("one");
  ASSERT_TRUE(world.run_until([&] { return !taints().empty(); }));
  EXPECT_THAT(taints(), testing::Each("node.kubernetes.io/unreachable"));
  world.settle();
  EXPECT_THAT(started(), ElementsAre("interrupt", "interrupt", "pause"));
  EXPECT_THAT(taints(), ElementsAre());
  EXPECT_NE(world.node("a")["status"]["nodeInfo"]["bootID"].text(), first_boot);

  for (const auto& [id, reboots] : {std::pair("one", 1), std::pair("two", 2)}) {
    remove_step_pod();
    add_reboot_pod(id);
    world.settle();
    EXPECT_EQ(world.reboots("a"), reboots);
  }
}

TEST_F(Cluster, ReplicasAvoidACordonedNodeAndDaemonsDoNot) {
  world.cordon("a");
  sim::add_workload(world, {.name = "web", .replicas = 2});
  sim::add_daemon_set(world, {.name = "cni"});
  world.settle();
  EXPECT_THAT(taints(), ElementsAre("node.kubernetes.io/unschedulable"));
  EXPECT_EQ(world.pods_on("a").size(), 1);

  sim::add_node(world, "b");
  world.settle();
  EXPECT_EQ(world.pods_on("b").size(), 3);
}

TEST_F(Cluster, ABudgetFollowsItsWorkloadAsItShrinks) {
  sim::add_workload(world, {.name = "web", .replicas = 5});
  world.apply(R"({apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web},
    spec: {selector: {}, maxUnavailable: 30%}})");
  const auto allowed = [&] {
    return world.get(kube::disruption_budgets, "default/web")["status"]["disruptionsAllowed"].integer();
  };
  world.settle();
  EXPECT_EQ(allowed(), 2);

  world.patch(kube::replica_sets, "default/web", "spec: {replicas: 3}");
  world.settle();
  EXPECT_EQ(world.pods_on("a").size(), 3);
  EXPECT_EQ(world.get(kube::replica_sets, "default/web")["status"]["readyReplicas"].integer(), 3);
  EXPECT_EQ(allowed(), 1);
}

TEST_F(Cluster, PodsOfADeadNodeAreReplacedAndStayTerminatingUntilItIsDeleted) {
  sim::add_workload(world, {.name = "web"});
  world.settle();
  sim::add_node(world, "b");
  world.kubelets().power_off("a");
  world.run_for(10min);
  EXPECT_TRUE(world.pods_on("a").at(0).terminating());
  EXPECT_TRUE(world.pods_on("b").at(0).ready());

  world.remove(kube::nodes, "a");
  world.settle();
  EXPECT_EQ(world.list(kube::pods).size(), 1);
}

TEST_F(Cluster, ACopyOfARunningPodIsLeftAlone) {
  const auto copy = world.api().import(yaml(R"({apiVersion: v1, kind: Pod, status: {phase: Running},
    metadata: {name: step, namespace: default, uid: u, ownerReferences: [{uid: not-copied}]},
    spec: {nodeName: a, containers: [{name: c, image: i}]}})")
                                           .as_object());
  world.settle();
  EXPECT_EQ(pod().text(), copy.value().text());
}

TEST(World, TheSameCallsGiveTheSameHistory) {
  const auto history = [] {
    World world;
    std::string text;
    world.observe([&](const Change& change) { text += change.object().text(); });
    for (const char* name : {"a", "b"}) sim::add_node(world, name);
    sim::add_workload(world, {.name = "web", .replicas = 5, .min_available = 3});
    world.settle();
    world.kubelets().reboot("a");
    world.settle();
    return text;
  };
  EXPECT_EQ(history(), history());
}

}  // namespace
}  // namespace refit::sim
