#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

// A driver on each node under the rollout accel, a user of its device on a, and another pod on b.
class DriverPlugin : public FleetPlugin {
 protected:
  DriverPlugin() {
    world.remove(rollouts, "demo");
    world.apply(driver("v1"));
    for (const char* node : {"a", "b", "c"})
      world.patch(kube::nodes, node, "status: {allocatable: {example.com/gpu: '1'}}", sim::Part::Status);
    add_pod("trainer", "a", "ReplicaSet",
            "containers: [{name: app, image: app, resources: {requests: {example.com/gpu: 1}}}]");
    add_pod("web", "b", "ReplicaSet");
    world.apply(
        own_object("DaemonSetRollout", "accel",
                   "components: [{name: driver, namespace: default, daemonSet: driver, timeoutSeconds: 60}], "
                   "podDeletion: {resources: [example.com/gpu]}"));
    operate(1min);
  }

  static std::string driver(std::string_view image, std::string_view strategy = "OnDelete") {
    return fmt::format(
        R"({{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: driver, namespace: default}},
        spec: {{updateStrategy: {{type: {}}}, selector: {{matchLabels: {{app: driver}}}}, template: {{
          metadata: {{labels: {{app: driver}}}}, spec: {{containers: [{{name: app, image: {}}}]}}}}}}}})",
        strategy, image);
  }

  std::string plan_of(std::string_view manifest) {
    const Ran ran = run("plan -o wide -f " + saved(manifest));
    EXPECT_EQ(ran.code, 0) << ran.out << ran.err;
    EXPECT_EQ(link.writes(), 0);
    return ran.out;
  }
};

TEST_F(DriverPlugin, APlanShowsTheNodesAndPodsThatANewTemplateWouldDisturb) {
  const auto plan = plan_of(driver("v2"));
  EXPECT_THAT(plan, HasSubstr("3 of 3; 3 cordoned, at most 1 at a time"));
  EXPECT_THAT(plan, HasSubstr("3 nodes  restart default/driver"));
  EXPECT_THAT(plan, HasSubstr("default/trainer"));
  EXPECT_FALSE(plan.contains("default/web")) << plan;
}

TEST_F(DriverPlugin, APlanOfTheSameTemplateRestartsNothing) {
  EXPECT_FALSE(plan_of(driver("v1")).contains("restart"));
}

TEST_F(DriverPlugin, APlanThatStartsLaterLetsNoRestartUnderWayRunOutOfTime) {
  world.behave([](const sim::Launch&, sim::Fate& fate) { fate.ready_after = 20s; });
  world.apply(driver("v2"));
  operate(15s);
  const Ran ran = run("plan --at 2026-01-08T10:00:00Z");
  EXPECT_THAT(ran.out, HasSubstr("2 nodes  restart default/driver")) << ran.err;
  EXPECT_EQ(ran.code, 0) << ran.out;
}

TEST_F(DriverPlugin, APlanWarnsOfAChangeThatWouldNotPassTheGate) {
  EXPECT_THAT(plan_of(driver("v2", "RollingUpdate")), HasSubstr("outside the gate on 3"));
  world.remove(sim::daemon_set_rollouts, "accel");
  operate(1min);
  EXPECT_THAT(plan_of(driver("v2")), HasSubstr("would keep its old pods"));
}

TEST_F(DriverPlugin, RolloutStatusFollowsAChangeThatTheOperatorHasYetToReport) {
  world.apply(driver("v2"));
  const Ran ran = run("rollout status daemonsetrollout/accel");
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("1 of 3 nodes done, 1 working, 1 waiting"));
  EXPECT_THAT(ran.out, testing::EndsWith("DaemonSetRollout/accel is complete\n"));
  EXPECT_EQ(world.node("c").label("rollout.refit.dev/accel"), "upgrade-done");
}

TEST_F(DriverPlugin, AMisspeltSelectorIsQuoted) {
  world.patch(sim::daemon_set_rollouts, "accel", "spec: {nodeSelector: {matchLabels: {pool: gup}}}");
  operate(1min);
  for (const char* line : {"rollout status daemonsetrollout/accel --timeout 5s", "plan", "why a"}) {
    const Ran ran = run(line);
    EXPECT_THAT(ran.out + ran.err, HasSubstr(R"(the node selector "pool=gup" matches no node)")) << line;
  }
}

TEST_F(DriverPlugin, WhyAndRolloutStatusNameABadImageAndWhatItHoldsUp) {
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.image() == "bad") fate.pull_error = "not found";
  });
  world.apply(driver("bad"));
  EXPECT_THAT(run("rollout status daemonsetrollout/accel").err, HasSubstr("has failed on 1 node"));
  const auto all = run("why a").out + run("why b").out + run("why c").out;
  for (const char* part :
       {"RestartTimeout", "ImagePullBackOff", "request.refit.dev/accel=true", "spec.maxFailures is 1"})
    EXPECT_THAT(all, HasSubstr(part));
}

}  // namespace
}  // namespace refit::cli
