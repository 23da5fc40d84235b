#include "scenario.hpp"

namespace refit::scenarios {
namespace {

// With over a thousand pods, a node's are listed by way of the API server's index.
class LargeCluster : public Scenario {
 protected:
  LargeCluster() {
    nodes("a b c");
    for (int number = 0; number < 1001; ++number) {
      world.apply(fmt::format(R"({{apiVersion: v1, kind: Pod, metadata: {{name: crowd{}}},
          spec: {{nodeSelector: {{pool: none}}, containers: [{{name: main, image: app}}]}}}})",
                              number));
    }
    world.run_for(1s);
    connection->inject([this](const kube::Request& request) {
      if (request.path.contains("metadata.name%3Dnone")) return for_revision;
      if (request.path.contains("NotOlderThan")) return for_index;
      if (!request.path.contains("spec.nodeName")) return sim::Fault{};
      ++lists_from_etcd;
      return for_etcd;
    });
  }

  sim::Fault for_revision;
  sim::Fault for_index;
  sim::Fault for_etcd;
  int lists_from_etcd = 0;
};

TEST_F(LargeCluster, NoRebootMakesTheServerLoadEveryPod) {
  rebooting();
  settle();
  EXPECT_EQ(story("a"), one_reboot);
  EXPECT_EQ(lists_from_etcd, 0);
}

TEST_F(LargeCluster, APodThatTheWatchHasYetToTellIsEvictedBeforeTheReboot) {
  connection->lag_watches(
      [](const sim::Change& change) { return change.object().label("app") == "late" ? Duration(5min) : 0s; });
  workload({.name = "late", .replicas = 3});
  policy("pullImagesFirst: false");  // News of that pod would wait behind the others.
  rebooting(all_at_once);
  settle();
  EXPECT_THAT(story("a"), StartsWith("cordon evict:late"));
}

TEST_F(LargeCluster, WhenTheIndexIsBehindOneNodeAtATimeIsListedFromEtcd) {
  for_index = sim::Fault::refuse(504, 1s);
  for_index.delay = 3s;
  for_etcd.delay = 20s;
  rebooting(all_at_once);
  world.run_for(15s);
  EXPECT_EQ(cordoned(), "a b c");
  EXPECT_EQ(lists_from_etcd, 1);
  world.run_for(20min);
  EXPECT_EQ(statuses(), "complete complete complete");
}

TEST_F(LargeCluster, NothingIsDisturbedUntilTheRevisionIsKnown) {
  for_revision.answer = kube::Response{200, "{}"};
  rebooting();
  world.run_for(10min);
  EXPECT_EQ(story("a"), "cordon");
  for_revision = {};
  world.run_for(20min);
  EXPECT_EQ(statuses(), "complete complete complete");
}

}  // namespace
}  // namespace refit::scenarios
