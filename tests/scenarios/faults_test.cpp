#include "scenario.hpp"

namespace refit::scenarios {
namespace {

void begin_reboot_rollout(Cluster& cluster) {
  cluster.nodes("a b");
  cluster.workload({.name = "web", .replicas = 2, .min_available = 1});
  cluster.rebooting(one_at_a_time);
}

void expect_clean_finish(Cluster& cluster) {
  cluster.settle();
  EXPECT_EQ(cluster.status()["status"].text(), "complete");
  EXPECT_EQ(cluster.reboots(), "1 1");
  EXPECT_EQ(cluster.most_cordoned, 1);
  EXPECT_EQ(cluster.cordoned(), "");
  EXPECT_EQ(cluster.env_of("demo-apply", "").size(), 2);
  EXPECT_EQ(cluster.env_of("demo-post-interrupt", "").size(), 2);
}

TEST(Faults, DyingAfterAnyWriteRepeatsNoRebootBreaksNoBudgetAndLeavesNoCordon) {
  // Each run kills the operator after every eighth write, so eight runs cover them all.
  constexpr int stride = 8;
  for (int first = 1; first <= stride; ++first) {
    SCOPED_TRACE(first);
    Cluster cluster;
    begin_reboot_rollout(cluster);
    int deaths = 0;
    cluster.connection->kill_after_writes(first);
    while (cluster.world.run_until([&] { return cluster.connection->dead(); }, 5min) && ++deaths < 100) {
      cluster.world.run_for(first * 1s);
      cluster.restart();
      cluster.connection->kill_after_writes(stride);
    }
    EXPECT_GT(deaths, 4);
    expect_clean_finish(cluster);
  }
}

TEST(Faults, AnOperatorThatLivesForOneWriteAtATimeStillFinishes) {
  Cluster cluster;
  begin_reboot_rollout(cluster);
  for (int lives = 0; lives < 300; ++lives) {
    cluster.connection->kill_after_writes(1);
    if (!cluster.world.run_until([&] { return cluster.connection->dead(); }, 5min)) break;
    cluster.world.run_for(1s);
    cluster.restart();
  }
  EXPECT_FALSE(cluster.connection->dead());
  expect_clean_finish(cluster);
}

TEST(Faults, LostRepliesAndALaggingWatchChangeNothing) {
  Cluster cluster;
  begin_reboot_rollout(cluster);
  cluster.connection->lag_watches(3s);
  cluster.connection->inject([count = 0](const kube::Request& request) mutable {
    return sim::Fault{.lose_reply = request.method != kube::Method::Get && ++count % 3 == 0};
  });
  expect_clean_finish(cluster);
}

using Proxies = Scenario;

TEST_F(Proxies, A404OfTheirOwnDoesNotMeanThatTheNodeHasGone) {
  nodes("a b");
  policy("maxUnavailable: 1");
  node_hold("first", "nodeName: a");
  settle();
  connection->inject([](const kube::Request& request) {
    return request.path.contains("/nodes/a") ? sim::Fault{.answer = kube::Response{404, "no route"}}
                                             : sim::Fault{};
  });
  world.remove(sim::node_holds, "first");
  node_hold("second", "nodeName: b");
  world.run_for(10min);
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Proxies, AnEmptyAnswerDoesNotMeanThatTheNodeIsEmpty) {
  nodes("a");
  connection->inject([](const kube::Request& request) {
    return request.path.contains("spec.nodeName") ? sim::Fault{.answer = kube::Response{200, "{}"}}
                                                  : sim::Fault{};
  });
  rebooting();
  world.run_for(10min);
  EXPECT_EQ(story("a"), "cordon");
}

using Idleness = Scenario;

TEST_F(Idleness, AFinishedRolloutCostsNoWriteEvenAcrossARestart) {
  nodes("a b");
  policy("maxUnavailable: 1");
  rebooting();
  settle();
  const auto writes = connection->writes();
  world.run_for(3h);
  EXPECT_EQ(connection->writes(), writes);
  restart();
  settle();
  EXPECT_EQ(connection->writes(), 0);
}

TEST_F(Idleness, AWaitCostsNoWriteEvenAcrossARestart) {
  nodes("a b c");
  pod("job", "a");
  policy("maxUnavailable: 2, drain: {waitForPods: {matchLabels: {app: job}}}");
  node_hold("repair", "nodeName: b");
  rebooting();
  settle();
  const auto writes = connection->writes();
  world.run_for(3h);
  EXPECT_EQ(connection->writes(), writes);
  restart();
  settle();
  EXPECT_EQ(connection->writes(), 0);
}

}  // namespace
}  // namespace refit::scenarios
