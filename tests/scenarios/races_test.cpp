// Orders of events that the seeded simulation has shown to matter.
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Races : public Scenario {
 protected:
  // The write by which a leader would grant the NodeHold on node a, were there room.
  json::object grant_for(Text hold) {
    auto record =
        mapping(fmt::format("version: 1, since: '{0}', holders: [{{kind: NodeHold, name: {1}, uid: '{2}', "
                            "mode: Drain, since: '{0}'}}]",
                            format_time(world.now()), hold, world.get(sim::node_holds, hold).uid()));
    json::object grant{{"spec", json::object{{"unschedulable", true}}}};
    object_at(grant, {"metadata", "annotations"})[model::own::hold] = to_text(record);
    return grant;
  }

  void use_the_budget_up() {
    nodes("a b");
    pod("web", "a");
    policy("maxUnavailable: 1");
    node_hold("first", "nodeName: b");
    settle();
    node_hold("second", "nodeName: a");
    settle();
  }

  void expect_withdrawal() {
    settle();
    EXPECT_EQ(cordoned(), "b");
    EXPECT_THAT(story("a"), Not(HasSubstr("evict")));
    EXPECT_THAT(events("GrantWithdrawn"), HasSubstr("Node a"));
  }
};

TEST_F(Races, ALateGrantIsWithdrawnThoughOtherWorkJoinsItOnceItsHolderIsGone) {
  use_the_budget_up();
  const auto grant = grant_for("second");
  world.remove(sim::node_holds, "second");
  node_hold("third", "nodeName: a");
  settle();
  world.patch(kube::nodes, "a", to_text(grant));
  expect_withdrawal();
}

TEST_F(Races, ALateGrantIsWithdrawnThoughItsNodeIsUncordonedFirst) {
  use_the_budget_up();
  world.patch(kube::nodes, "a", to_text(grant_for("second")));
  world.uncordon("a");
  expect_withdrawal();
}

TEST_F(Races, ALateGrantIsWithdrawnThoughNoLeaderSawItArrive) {
  use_the_budget_up();
  stop();
  world.patch(kube::nodes, "a", to_text(grant_for("second")));
  restart();
  expect_withdrawal();
}

// Or a later leader could not tell a late one from work that is under way.
TEST_F(Races, TheWriteThatGrantsAHoldBeginsNothing) {
  nodes("a b");
  pod("web", "b");
  std::string grants;
  world.observe([&](const sim::Change& change) {
    if (change.after.cordoned() && !change.before.cordoned())
      grants += change.after.annotation(model::own::hold);
  });
  rebooting();
  settle();
  EXPECT_EQ(occurrences(grants, "holders"), 2);
  EXPECT_THAT(grants, testing::AllOf(Not(HasSubstr("disturbed")), Not(HasSubstr("evicting"))));
}

TEST_F(Races, ALateGrantStaysOnceAStepHasBeenStartedThoughItsConditionsAreNotStored) {
  nodes("a");
  policy("maxUnavailable: 1");
  slow("demo-apply", 1h);
  bool sent = false;
  connection->inject([&](const kube::Request& request) {
    sent = sent || request.body_text().contains(R"("unschedulable":true)");
    return sim::Fault{.delay = sent ? 20s : 0s};
  });
  rebooting();
  ASSERT_TRUE(world.run_until([&] { return sent; }));
  stop();
  // So that the next leader does not grant the node itself.
  world.patch(sim::maintenance_policies, "fleet", "spec: {windows: [{start: '12:00', end: '13:00'}]}");
  restart();
  connection->inject([](const kube::Request& request) {
    const bool only_conditions =
        request.path.ends_with("/a/status") && !request.body_text().contains("annotations");
    return only_conditions ? sim::Fault::refuse(409) : sim::Fault();
  });
  world.run_for(1min);
  ASSERT_EQ(story("a"), "cordon demo:apply");

  world.patch(sim::maintenance_policies, "fleet", "spec: {maxUnavailable: 0}");
  world.run_for(2min);
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Races, ANodeThatRecoveredUnderAHoldIsAwaitedAfterALaterReboot) {
  nodes("a");
  world.kubelets().set_ready("a", false);
  node_hold("repair", "nodeName: a");
  settle();
  world.kubelets().set_ready("a", true);
  rebooting();
  settle();
  slow("demo-post-interrupt", 10s);
  world.remove(sim::node_holds, "repair");
  run_to("a", "demo:post-interrupt");
  world.kubelets().set_ready("a", false);
  settle();
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Races, ACordonThatIsHandedOverAndTakenBackWaitsForAReadyNode) {
  nodes("a");
  slow("demo-apply", 1min);
  rebooting();
  run_to("a", "demo:apply");
  node_hold("repair", "nodeName: a");
  world.kubelets().set_ready("a", false);
  label("a", ignore_key, "true");
  settle();
  world.uncordon("a");
  settle();
  world.remove(sim::node_holds, "repair");
  settle();
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(Races, ANodeThatFailedUnderAnEndedHoldGetsAnotherTryAfterAReset) {
  nodes("a b c d");
  policy("maxUnavailable: 2");
  deployment_policy(
      "default: {budget: {count: 1}, strategy: {fixed: {initialBatch: 1, failureThreshold: 1}}}");
  fail("demo-apply", "a");
  rebooting("deploymentPolicy: steps");
  settle();
  label("a", ignore_key, "true");
  settle();
  mend();
  world.uncordon("a");
  label("a", ignore_key, std::nullopt);
  settle();
  world.patch(rollouts, "demo", "status: {compartmentStatuses: null}", sim::Part::Status);
  settle();
  EXPECT_EQ(reboots(), "1 1 1 1");
}

TEST_F(Races, ANodeWhosePodCouldNotStartGetsAnotherTryAfterAReset) {
  nodes("a b c d");
  deployment_policy(
      "default: {budget: {count: 1}, strategy: {fixed: {initialBatch: 1, failureThreshold: 1}}}");
  behave("interrupt", "a", [](sim::Fate& fate) { fate.pull_error = "not found"; });
  rebooting("deploymentPolicy: steps");
  world.run_for(10min);
  ASSERT_THAT(condition("BatchesHalted"), HasSubstr("has stopped"));
  node_hold("repair", "nodeName: a");
  world.run_for(1min);
  mend();
  world.remove(sim::node_holds, "repair");
  settle();
  world.patch(rollouts, "demo", "status: {compartmentStatuses: null}", sim::Part::Status);
  settle();
  EXPECT_EQ(reboots(), "1 1 1 1");
}

TEST_F(Races, OtherWorkDoesNotFollowAnUrgentHoldIntoADomainTooMany) {
  nodes("a", {.labels = {{"zone", "west"}}});
  nodes("b c", {.labels = {{"zone", "east"}}});
  policy("topology: {key: zone}");
  node_hold("first", "nodeName: a");
  settle();
  node_hold("urgent", "nodeName: b, urgent: true");
  settle();
  node_hold("third", "nodeName: c");
  settle();
  EXPECT_EQ(cordoned(), "a b");
}

TEST_F(Races, AnUninstallThatLostItsConfigMapBeforeItStartedDoesNotKeepTheNode) {
  nodes("a");
  skyhook("packages: {demo: {configMap: {a: b}, interrupt: {type: reboot}, uninstall: {enabled: true}}}");
  settle();
  bool sent = false;
  connection->inject([&](const kube::Request& request) {
    if (!request.path.ends_with(runs_path) || !request.body_text().contains("demo-uninstall"))
      return sim::Fault();
    sent = true;
    return sim::Fault{.delay = 20s};
  });
  edit("packages: {demo: {uninstall: {apply: true}}}");
  ASSERT_TRUE(world.run_until([&] { return sent; }, 5min));
  edit("packages: {demo: {version: 2.0.0}}");
  world.run_for(10min);
  EXPECT_TRUE(step_pods().empty());
  EXPECT_EQ(cordoned(), "");
}

// The kubelet mounts a pod's ConfigMaps again after a reboot, and starts nothing in it until it can.
class RebootBetweenContainers : public Scenario {
 protected:
  void reboot_after_first_container() {
    ASSERT_TRUE(world.run_until([&] {
      return std::ranges::any_of(step_pods(), [](const sim::Object& each) {
        const auto& statuses = each["status"]["initContainerStatuses"].array();
        return !statuses.empty() && JsonView(statuses.front())["state"]["terminated"];
      });
    }));
    world.kubelets().reboot("a");
  }

  void expect_release() {
    world.run_for(20min);
    EXPECT_TRUE(step_pods().empty());
    EXPECT_EQ(cordoned(), "");
  }
};

TEST_F(RebootBetweenContainers, ADeselectedNodeIsReleased) {
  nodes("a", {.labels = {{"pool", "gpu"}}});
  rebooting("nodeSelectors: {matchLabels: {pool: gpu}}");
  reboot_after_first_container();
  label("a", "pool", "cpu");
  expect_release();
}

TEST_F(RebootBetweenContainers, ADeselectedNodeIsReleasedThoughItsClockIsAhead) {
  nodes("a", {.labels = {{"pool", "gpu"}}});
  rebooting("nodeSelectors: {matchLabels: {pool: gpu}}");
  reboot_after_first_container();
  const auto date_an_hour_later = [&, later = format_time(world.clock().now() + 1h)] {
    for (const auto& each : step_pods()) {
      json::object status = each["status"].object();
      for (auto& container : array_at(status, "initContainerStatuses")) {
        for (const auto* state : {"state", "lastState"}) {
          if (JsonView(container)[state]["terminated"])
            object_at(container.as_object(), {state, "terminated"})["finishedAt"] = later;
        }
      }
      world.api().set_status(kube::pods, each.key(), std::move(status), "kubelet");
    }
  };
  label("a", "pool", "cpu");
  // The simulated kubelet's own reports are rightly dated.
  for (int round = 0; round < 60; ++round) {
    date_an_hour_later();
    world.run_for(10s);
  }
  EXPECT_EQ(cordoned(), "");
}

TEST_F(RebootBetweenContainers, AnUninstallThatLostItsConfigMapDoesNotKeepTheNode) {
  nodes("a");
  skyhook("packages: {demo: {configMap: {a: b}, interrupt: {type: reboot}, uninstall: {enabled: true}}}");
  settle();
  edit("packages: {demo: {uninstall: {apply: true}}}");
  reboot_after_first_container();
  edit("packages: {demo: {version: 2.0.0}}");
  expect_release();
}

TEST_F(Races, ANodesConfigMapThatGoesBeforeItsPodStartsIsMadeAgain) {
  nodes("a");
  rebooting();
  run_to("a", "demo:apply");
  for (const auto& map : world.list(kube::config_maps)) world.remove(kube::config_maps, map.key());
  settle();
  EXPECT_EQ(status()["status"].text(), "complete");
}

TEST_F(Races, AGrantThatMayYetLandKeepsItsShareThoughItsRetryIsRefused) {
  nodes("a b");
  policy("maxUnavailable: 1");
  int tries = 0;
  connection->inject([&](const kube::Request& request) {
    if (!request.path.contains("/nodes/a") || !request.body_text().contains("unschedulable"))
      return sim::Fault();
    return ++tries == 1 ? sim::Fault{.delay = 55s} : sim::Fault::refuse(403);
  });
  node_hold("first", "nodeName: a");
  world.run_for(40s);
  world.remove(sim::node_holds, "first");
  node_hold("second", "nodeName: b");
  world.run_for(16s);
  EXPECT_GT(tries, 1);
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(Races, AGrantThatFailedIsJudgedAgainBeforeItIsRetried) {
  nodes("a b");
  policy("maxUnavailable: 1");
  int refused = 0;
  connection->inject([&](const kube::Request& request) {
    if (!request.body_text().contains("unschedulable")) return sim::Fault();
    ++refused;
    return sim::Fault::refuse(500);
  });
  node_hold("repair", "nodeName: a");
  ASSERT_TRUE(world.run_until([&] { return refused > 0; }, 1min));
  world.cordon("b");
  world.run_for(20s);
  connection->inject({});
  settle();
  EXPECT_EQ(cordoned(), "b");
}

TEST_F(Races, TheCordonStaysWhileAnInterruptPodMayStillBeOnItsWay) {
  nodes("a");
  bool sent = false;
  connection->inject([&](const kube::Request& request) {
    if (!request.path.ends_with(runs_path) || !request.body_text().contains("demo-interrupt"))
      return sim::Fault();
    return std::exchange(sent, true) ? sim::Fault{.lose_request = true} : sim::Fault{.delay = 50s};
  });
  rebooting();
  ASSERT_TRUE(world.run_until([&] { return sent; }, 5min));
  world.remove(rollouts, "demo");
  world.run_for(49s);
  EXPECT_EQ(cordoned(), "a");
  settle();
  EXPECT_EQ(cordoned(), "");
}

TEST_F(Races, DrainsThatGiveUpTogetherAreNotTriedAgainTogetherForEver) {
  nodes("a b");
  workload({.name = "web", .replicas = 4, .min_available = 3});
  policy("maxUnavailable: 2, fitCheck: \"Off\", drain: {timeout: 1m, onTimeout: GiveUp}");
  rebooting();
  EXPECT_TRUE(world.run_until([&] { return reboots() == "1 1"; }, 1h));
}

TEST_F(Races, DrainsThatBlockEachOtherAreSeparatedBeforeTheirOwnTimeout) {
  nodes("a b");
  workload({.name = "web", .replicas = 4, .min_available = 3});
  rebooting("drainConfig: {timeout: 2m}");
  world.run_for(1h);
  EXPECT_EQ(reboots(), "1 1");
  EXPECT_EQ(events("DrainTimeout"), "");
}

TEST_F(Races, ANewMachineDoesNotRunTheInterruptOfADeletedNodeOfItsName) {
  nodes("a");
  rebooting();
  run_to("a", "reboot");
  world.remove(kube::nodes, "a");
  world.run_for(5s);
  stop();
  nodes("a");
  settle();
  EXPECT_EQ(reboots(), "1");
}

TEST_F(Races, ANodeHoldDoesNotTurnReadyOnANodeThatIsKnownToBeUncordoned) {
  nodes("a");
  for (const auto& cordon_fault : {sim::Fault{.delay = 50s}, sim::Fault::refuse(403)}) {
    bool uncordoned = false;
    connection->inject([&](const kube::Request& request) {
      if (!uncordoned && request.path.ends_with("/repair/status")) return sim::Fault::refuse(500);
      return uncordoned && request.body_text().contains("unschedulable") ? cordon_fault : sim::Fault();
    });
    node_hold("repair", "nodeName: a");
    world.run_for(5s);
    ASSERT_EQ(cordoned(), "a");
    uncordoned = true;
    world.uncordon("a");
    world.run_for(40s);
    ASSERT_EQ(cordoned(), "");
    EXPECT_THAT(condition(sim::node_holds, "repair", "Ready"), Not(HasSubstr("is cordoned")));

    connection->inject([](const kube::Request& /*request*/) { return sim::Fault(); });
    world.run_for(5min);
    EXPECT_THAT(condition(sim::node_holds, "repair", "Ready"), HasSubstr("is cordoned"));
    world.remove(sim::node_holds, "repair");
    settle();
  }
}

}  // namespace
}  // namespace refit::scenarios
