#include "fleet_fixture.hpp"
#include "model/maintenance_policy.hpp"

namespace refit::cli {
namespace {

TEST_F(FleetPlugin, PauseAllKeepsOnePolicyOverEveryNode) {
  EXPECT_EQ(run("pause --all --dry-run").code, 0);
  EXPECT_EQ(run("pause --all").code, 1);
  EXPECT_EQ(link.writes(), 0);

  ASSERT_EQ(run("pause --all -y").code, 0);
  world.patch(sim::maintenance_policies, "refit-pause-all",
              "spec: {paused: false, nodeSelector: {matchLabels: {a: b}}}");
  EXPECT_EQ(run("pause --all -y").code, 0);
  const auto policies = world.list(sim::maintenance_policies);
  ASSERT_EQ(policies.size(), 1U);
  const auto policy = model::MaintenancePolicy::from_json(policies.front().view());
  EXPECT_TRUE(policy.paused && policy.node_selector.empty());
  EXPECT_EQ(demo().annotation(api.pause()), "");
}

TEST_F(FleetPlugin, ResumeAllRemovesOnlyThatPolicyAndNamesTheOthers) {
  set_policy("paused: true");
  annotate("demo", api.pause(), "true", rollouts);
  ASSERT_EQ(run("pause --all -y").code, 0);
  for (int round = 0; round < 2; ++round) {
    const Ran ran = run("resume --all -y");
    EXPECT_EQ(ran.code, 0);
    EXPECT_THAT(ran.out, HasSubstr(R"(MaintenancePolicy "fleet" is still paused)"));
    EXPECT_EQ(world.list(sim::maintenance_policies).size(), 1U);
  }
  EXPECT_EQ(demo().annotation(api.pause()), "true");
}

TEST_F(FleetPlugin, PauseAllFailsWhereTheServerDropsTheField) {
  link.inject([](const kube::Request& request) {
    if (request.method == kube::Method::Get) return sim::Fault();
    return sim::Fault{.answer =
                          kube::Response{201, R"({"metadata": {"name": "refit-pause-all"}, "spec": {}})"}};
  });
  const Ran ran = run("pause --all -y");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, HasSubstr("nothing is paused"));
}

}  // namespace
}  // namespace refit::cli
