#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

// The Skyhook demo would reboot only a, where the pod db has a disk with a standby.
class StandbyPlugin : public FleetPlugin {
 protected:
  StandbyPlugin() {
    change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}");
    set_policy("maxUnavailable: 0");
    add_disk_with_standby("Always", [](const sim::Object&) { return sim::DriverAnswer(); });
    operate(1min);
  }
};

TEST_F(StandbyPlugin, WhyShowsTheStandbysOfANodesPodsAndThoseThatItHas) {
  EXPECT_THAT(run("why a").out, HasSubstr("Standby volumes:\n  default/db: Ready on node b\n"));
  EXPECT_THAT(run("why b").out, HasSubstr("default/db: Ready here"));
  EXPECT_FALSE(run("why c").out.contains("Standby"));
  EXPECT_EQ(parse_json(run("why a -o json").out)->at("standbys"),
            yaml("[{node: b, state: Ready, claim: default/db}]"));
}

TEST_F(StandbyPlugin, APlanSteersAPodToItsStandbyThoughAnotherNodeIsEmptier) {
  add_pod("heavy", "b", "ReplicaSet",
          "containers: [{name: app, image: app, resources: {requests: {cpu: 3}}}]");
  set_policy("maxUnavailable: 1");
  const auto plan = run("plan -o wide").out;
  EXPECT_THAT(plan, HasSubstr("Standbys     1 move with one; 1 would land on it"));
  EXPECT_THAT(plan, testing::ContainsRegex("default/db +a +b +standby on b"));
}

}  // namespace
}  // namespace refit::cli
