#include "fixtures.hpp"
#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

class RefusedNodeWrite : public FleetPlugin {
 protected:
  RefusedNodeWrite() {
    world.remove(rollouts, "demo");
    operate(1s);
  }

  void expect_named_until_it_ends() {
    refuse_writes("/nodes/a");
    operate(1min);
    EXPECT_THAT(run("why a").out,
                testing::AllOf(HasSubstr("blocked (WriteRefused)"), HasSubstr("the guard says no")));
    EXPECT_THAT(run("why b").out, Not(HasSubstr("WriteRefused")));
    refuse_writes("nothing");
    operate(5min);
    EXPECT_THAT(run("why a").out, HasSubstr(": done"));
  }
};

TEST_F(RefusedNodeWrite, IsNamedForAnOperation) {
  world.apply(operation(""));
  expect_named_until_it_ends();
}

TEST_F(RefusedNodeWrite, IsNamedForANodeHold) {
  hold("a");
  expect_named_until_it_ends();
}

TEST_F(RefusedNodeWrite, IsNamedForADaemonSetRollout) {
  sim::add_daemon_set(world, {.name = "driver", .on_delete = true});
  world.apply(own_object("DaemonSetRollout", "accel",
                         "components: [{name: driver, namespace: default, daemonSet: driver}]"));
  operate(1min);
  world.patch(kube::daemon_sets, "default/driver",
              "spec: {template: {spec: {containers: [{name: app, image: v2}]}}}");
  expect_named_until_it_ends();
}

}  // namespace
}  // namespace refit::cli
