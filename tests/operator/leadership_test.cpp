#include "operator/leadership.hpp"

#include <gtest/gtest.h>

#include "sim/world.hpp"

namespace refit::op {
namespace {

TEST(Leading, WaitsForSkyhooksOperatorToLeaveTheRelease) {
  sim::World world;
  for (const char* release : {"ours", "another"}) {
    world.apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata:
  name: {0}
  namespace: skyhook
  labels: {{control-plane: controller-manager, app.kubernetes.io/instance: {0}}}
spec: {{containers: [{{name: manager, image: manager}}]}})",
                            release));
  }
  world.apply(R"(
apiVersion: v1
kind: Pod
metadata:
  name: replica
  namespace: skyhook
  labels: {control-plane: controller-manager, app.kubernetes.io/instance: ours, app.kubernetes.io/part-of: refit}
spec: {containers: [{name: operator, image: refit-operator}]})");
  bool leading = false;
  Leadership leadership(world.connect("refit"), world.clock(),
                        {.leader_election = true, .release_name = "ours"},
                        {[&] { leading = true; }, [&](std::string_view) { leading = false; }});
  world.run_for(5min);
  EXPECT_FALSE(leading);

  world.remove(kube::pods, "skyhook/ours");
  world.run_for(1min);
  EXPECT_TRUE(leading);
  EXPECT_TRUE(world.get(kube::leases, "skyhook/3c22c1ae.nvidia.com"));
}

}  // namespace
}  // namespace refit::op
