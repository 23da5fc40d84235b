#include "fixtures.hpp"
#include "model/meta.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

constexpr Text upgrade_key = "rollout.refit.dev/accel";
constexpr Text request_key = "request.refit.dev/accel";
constexpr Text plugin_key = "example.com/plugin";
constexpr Text with_device =
    "containers: [{name: app, image: app, resources: {requests: {example.com/gpu: 1}}}]";
constexpr Text one_restart = "cordon evict:driver uncordon";
constexpr Text with_plugin = R"(components: [{name: driver, namespace: default, daemonSet: driver},
    {name: plugin, namespace: default, daemonSet: plugin, restart: WithEarlier, pauseLabel: example.com/plugin}])";

// The nodes a and b, with the OnDelete DaemonSets driver and plugin. In stories, any deletion is "evict".
class DaemonSets : public Scenario {
 protected:
  DaemonSets() {
    nodes("a b", {.labels = {{std::string(plugin_key), "wanted"}}});
    sim::add_daemon_set(world, {.name = "driver", .on_delete = true});
    sim::add_daemon_set(world,
                        {.name = "plugin",
                         .on_delete = true,
                         .pod_spec = mapping("nodeSelector: {example.com/plugin: wanted}").as_object()});
    world.run_for(10s);
  }

  void roll(Text changes = "", Text name = "accel") {
    auto spec = mapping(R"(components: [{name: driver, namespace: default, daemonSet: driver}],
        podDeletion: {resources: [example.com/gpu], force: true})");
    apply_merge_patch(spec, mapping(changes));
    create(sim::daemon_set_rollouts, "DaemonSetRollout", name, spec);
  }

  // The container is named as the image is, so that a test can give it a fate.
  void publish(Text image, Text set = "driver") {
    world.patch(
        kube::daemon_sets, sim::object_key("default", set),
        fmt::format("spec: {{template: {{spec: {{containers: [{{name: {0}, image: {0}}}]}}}}}}", image));
  }

  void restart_slow_driver_with_validator() {
    sim::add_daemon_set(world, {.name = "validator"});
    world.run_for(10s);
    behave("v2", "", [](sim::Fate& fate) { fate.ready_after = 1min; });
    publish("v2");
    roll("validation: {podSelector: {matchLabels: {app: validator}}}");
    run_to("a", "evict:driver");
  }

  void fail_on_a(Text spec = "") {
    behave("bad", "", [](sim::Fate& fate) { fate.pull_error = "not found"; });
    publish("bad");
    roll(spec);
    world.run_for(25min);
    EXPECT_EQ(states(), "upgrade-failed upgrade-required");
  }

  // The node's kubelet has dated what it says of its pods by a clock that is wrong.
  void skew_clock_of(Text node, Duration by) {
    for (const auto& each : world.pods_on(node)) {
      json::object status = each["status"].object();
      for (auto& item : array_at(status, "conditions")) {
        auto& time = item.as_object()["lastTransitionTime"];
        time = format_time(model::time_of(time) + by);
      }
      world.api().set_status(kube::pods, each.key(), std::move(status), "kubelet");
    }
  }

  // The operator is away while the pods on a come up, so that it never sees them rightly dated.
  void come_up_with_clock_off(Duration by, Duration within) {
    stop();
    world.run_for(within);
    skew_clock_of("a", by);
    restart();
  }

  void break_on_a(Text set) {
    behave("app", "a", [](sim::Fate& fate) { fate.ready_after = 24h; });
    for (const auto& each : world.pods_on("a")) {
      if (each.label("app") == set) world.remove(kube::pods, each.key());
    }
    world.run_for(1min);
    mend();
  }

  // Once it is evicted it stays terminating, as when it hangs on the device, until let_user_go().
  void stuck_user(Text more_spec = "") {
    behave("hangs", "", [](sim::Fate& fate) { fate.ignores_deletion = true; });
    pod("user", "a", "",
        fmt::format(
            "containers: [{{name: hangs, image: app, resources: {{requests: {{example.com/gpu: 1}}}}}}], {}",
            more_spec));
  }
  void let_user_go() {
    auto& server = world.api();
    ASSERT_TRUE(
        server.remove(server.store().kind(kube::pods), "default/user", {.grace_seconds = 0}, "kubelet")
            .has_value());
  }

  [[nodiscard]] std::string states() const {
    return fmt::format("{} {}", world.node("a").label(upgrade_key), world.node("b").label(upgrade_key));
  }
  [[nodiscard]] std::string told(Text type, Text name = "accel") const {
    return condition(sim::daemon_set_rollouts, name, type);
  }
  void expect_all_done() {
    settle();
    EXPECT_EQ(states(), "upgrade-done upgrade-done");
    EXPECT_THAT(told("Ready"), StartsWith("True"));
    EXPECT_EQ(cordoned(), "");
  }
};

TEST_F(DaemonSets, WithoutPodDeletionTheWholeNodeIsDrained) {
  pod("web", "a");
  publish("v2");
  roll("podDeletion: null, drain: {force: true}");
  expect_all_done();
  EXPECT_EQ(story("a"), "cordon evict:web evict:driver uncordon");
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(DaemonSets, AFailedEvictionRisesToADrainOnlyIfAskedTo) {
  pod("web", "a");
  pod("user", "a", "", fmt::format("volumes: [{{name: tmp, emptyDir: {{}}}}], {}", with_device));
  publish("v2");
  roll();
  world.run_for(6min);
  EXPECT_THAT(told("Degraded"), StartsWith("True EvictionFailed: node a: pod default/user"));
  EXPECT_EQ(story("a"), "cordon");

  roll("drain: {when: EvictionFailed, deleteEmptyDir: true}");
  expect_all_done();
  EXPECT_EQ(story("a"), "evict:user evict:web evict:driver uncordon");
}

TEST_F(DaemonSets, AUserThatNoDrainRemovesFailsTheNodeUntilItGoes) {
  pod("user", "a", "",
      fmt::format("{}, tolerations: [{{key: node.kubernetes.io/unschedulable, operator: Exists}}]",
                  with_device));
  publish("v2");
  roll();
  settle();
  EXPECT_THAT(told("Degraded"), HasSubstr("EvictionFailed: node a: pod default/user uses the device"));
  EXPECT_EQ(story("a"), "cordon");

  world.remove(kube::pods, "default/user");
  expect_all_done();
}

TEST_F(DaemonSets, AUserThatArrivesWhileThePluginStopsIsEvictedBeforeTheDriverGoes) {
  behave("lingers", "", [](sim::Fate& fate) { fate.stops_after = 20s; });
  publish("lingers", "plugin");
  roll(with_plugin);
  expect_all_done();
  forget_stories();

  publish("v2");
  ASSERT_TRUE(world.run_until([&] { return world.node("a").label(plugin_key) == "paused-by-refit"; }));
  pod("late", "a", "", with_device);
  expect_all_done();
  EXPECT_EQ(story("a"), "cordon evict:late evict:driver uncordon");
}

TEST_F(DaemonSets, AUserThatArrivesWhileTheDriverStartsIsEvictedBeforeTheValidatorRunsAgain) {
  restart_slow_driver_with_validator();
  world.run_for(20s);
  pod("late", "a", "", with_device);
  expect_all_done();
  EXPECT_EQ(story("a"), "cordon evict:driver evict:late evict:validator uncordon");
}

TEST_F(DaemonSets, AUserThatTheCacheHasYetToShowIsEvictedBeforeTheValidatorRunsAgain) {
  restart_slow_driver_with_validator();
  connection->lag_watches(
      [](const sim::Change& change) { return change.kind->is(kube::pods) ? 1min : 0min; });
  world.run_for(100s);
  pod("late", "a", "", with_device);
  world.run_for(1h);
  EXPECT_EQ(story("a"), "cordon evict:driver evict:late evict:validator uncordon");
}

TEST_F(DaemonSets, ATemplateThatChangesMeanwhileIsFollowedWithinTheHold) {
  behave("v2", "", [](sim::Fate& fate) { fate.ready_after = 1min; });
  publish("v2");
  roll();
  run_to("a", "evict:driver");
  world.run_for(20s);
  publish("v3");
  expect_all_done();
  EXPECT_EQ(story("a"), "cordon evict:driver evict:driver uncordon");
  EXPECT_EQ(story("b"), one_restart);
}

TEST_F(DaemonSets, WithoutAutoUpgradeOnlyARequestStartsANode) {
  publish("v2");
  roll("autoUpgrade: false");
  settle();
  EXPECT_THAT(told("Progressing"), StartsWith("False AutoUpgradeOff"));
  EXPECT_EQ(cordon_order, "");

  annotate("b", request_key, "true");
  settle();
  EXPECT_EQ(states(), "upgrade-required upgrade-done");
  EXPECT_EQ(world.node("b").annotation(request_key), "");
}

TEST_F(DaemonSets, ARequestRestartsCurrentPodsOnceButNeverAComponentThatIsOnlyAwaited) {
  roll(R"(components: [{name: driver, namespace: default, daemonSet: driver},
      {name: plugin, namespace: default, daemonSet: plugin, restart: Never}])");
  annotate("a", request_key, "true");
  expect_all_done();
  EXPECT_EQ(story("a"), one_restart);
  EXPECT_EQ(story("b"), "");
}

TEST_F(DaemonSets, ASafeLoadIsAnsweredOnlyOnceTheNodeIsClear) {
  world.apply(R"({apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: user},
      spec: {minAvailable: 1, selector: {matchLabels: {app: user}}}})");
  pod("user", "a", "", with_device);
  roll("safeLoadAnnotation: example.com/wait");
  annotate("a", "example.com/wait", "true");
  world.run_for(2min);
  EXPECT_EQ(world.node("a").annotation("example.com/wait"), "true");

  free_pod("user");
  expect_all_done();
  EXPECT_EQ(world.node("a").annotation("example.com/wait"), "");
  EXPECT_EQ(story("a"), "cordon evict:user uncordon");
}

TEST_F(DaemonSets, PausingLetsTheNodeUnderWayFinishAndStartsNoOther) {
  publish("v2");
  roll();
  run_to("a", "cordon");
  roll("paused: true");
  settle();
  EXPECT_EQ(states(), "upgrade-done upgrade-required");
  EXPECT_THAT(told("Progressing"), StartsWith("False Paused"));
}

TEST_F(DaemonSets, ANodeWithABrokenPodGoesFirst) {
  behave("app", "b", [](sim::Fate& fate) { fate.ready_after = 24h; });
  for (const auto& each : world.pods_on("b")) world.remove(kube::pods, each.key());
  world.run_for(1min);
  publish("v2");
  roll();
  expect_all_done();
  EXPECT_EQ(cordon_order, "b a");
}

TEST_F(DaemonSets, ASelectorGathersADaemonSetForEachPool) {
  for (const char* node : {"a", "b"}) {
    label(node, "pool", node);
    const auto name = fmt::format("for-{}", node);
    sim::add_daemon_set(world,
                        {.name = name,
                         .on_delete = true,
                         .pod_spec = mapping(fmt::format("nodeSelector: {{pool: {}}}", node)).as_object()});
    world.patch(kube::daemon_sets, "default/" + name, "metadata: {labels: {part: driver}}");
  }
  world.run_for(10s);
  publish("v2", "for-b");
  roll("components: [{name: driver, namespace: default, selector: {matchLabels: {part: driver}}}]");
  expect_all_done();
  EXPECT_EQ(story("a") + "|" + story("b"), "|cordon evict:for-b uncordon");
}

TEST_F(DaemonSets, ACrashLoopFailsTheNodeBeforeItsDeadline) {
  behave("crash", "", [](sim::Fate& fate) {
    fate.duration = 1s;
    fate.ready_after = 1h;
    fate.exit_code = 1;
  });
  publish("crash");
  roll("components: [{name: driver, namespace: default, daemonSet: driver, timeoutSeconds: 86400}]");
  world.run_for(1h);
  EXPECT_THAT(told("Degraded"), StartsWith("True CrashLoop: node a: after more than 10 restarts"));
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(DaemonSets, ARequestRetriesTheStepThatFailed) {
  fail_on_a();
  mend();
  annotate("a", request_key, "true");
  expect_all_done();
  EXPECT_EQ(story("a"), "cordon evict:driver evict:driver uncordon");
}

TEST_F(DaemonSets, ARollbackRetriesAFailedNodeAndTouchesNoOther) {
  fail_on_a(with_plugin);
  publish("app");
  expect_all_done();
  EXPECT_EQ(world.node("a").label(plugin_key), "wanted");
}

TEST_F(DaemonSets, SkippingAFailedNodeRestoresItsLabelAndLeavesItsCordonToTheAdmin) {
  fail_on_a(with_plugin);
  EXPECT_EQ(world.node("a").label(plugin_key), "paused-by-refit");
  roll(fmt::format("{}, paused: true", with_plugin));
  label("a", "refit.dev/rollout-skip", "true");
  settle();
  EXPECT_EQ(world.node("a").label(plugin_key), "wanted");
  EXPECT_EQ(world.node("a").annotation("refit.dev/hold"), "");
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(DaemonSets, DeletingTheRolloutRemovesItsStateAndLeavesOnlyABrokenNodeCordoned) {
  fail_on_a(with_plugin);
  world.remove(sim::daemon_set_rollouts, "accel");
  settle();
  EXPECT_FALSE(world.get(sim::daemon_set_rollouts, "accel"));
  EXPECT_EQ(states(), " ");
  EXPECT_EQ(world.node("a").annotation(upgrade_key), "");
  EXPECT_EQ(world.node("a").label(plugin_key), "wanted");
  EXPECT_EQ(cordoned(), "a");
}

TEST_F(DaemonSets, ADaemonSetThatDisappearsFailsTheNodeAtItsDeadline) {
  behave("v2", "", [](sim::Fate& fate) { fate.ready_after = 1min; });
  publish("v2");
  roll();
  run_to("a", "evict:driver");
  world.remove(kube::daemon_sets, "default/driver");
  world.run_for(19min);
  EXPECT_THAT(states(), StartsWith("pod-restart-required"));
  world.run_for(2min);
  EXPECT_THAT(told("Degraded"),
              HasSubstr("RestartTimeout: node a: after 20m, the DaemonSet of component driver is gone"));
}

TEST_F(DaemonSets, TheNewerOfTwoRolloutsOfOneDaemonSetDoesNothing) {
  roll("paused: true", "older");
  world.run_for(5s);
  publish("v2");
  roll();
  settle();
  EXPECT_THAT(told("Ready"), StartsWith("False Conflict: DaemonSetRollout older"));
  EXPECT_EQ(cordon_order, "");

  world.remove(sim::daemon_set_rollouts, "older");
  expect_all_done();
}

TEST_F(DaemonSets, AnInvalidSpecNamesItsFieldAndStartsNothing) {
  publish("v2");
  for (const auto& [spec, problem] : std::initializer_list<std::pair<Text, Text>>{
           {"podDeletion: {resources: null}", "spec.podDeletion: give resources"},
           {"podDeletion: {podSelector: {}}", "spec.podDeletion: podSelector: give matchLabels"},
           {"skipLabel: 'a b'", R"(spec.skipLabel: "a b" is not a key)"},
           {"validation: {}", "spec.validation: give podSelector or allocatable"},
           {"components: [{name: driver, namespace: default}]", "spec.components[0]: give exactly one"}}) {
    roll(spec);
    settle();
    EXPECT_THAT(told("Ready"), HasSubstr(problem));
  }
  EXPECT_EQ(cordon_order, "");
}

TEST_F(DaemonSets, ARecordOfALaterReleaseIsLeftAloneAndReported) {
  annotate("a", upgrade_key, R"({"version":2})");
  publish("v2");
  roll();
  settle();
  EXPECT_THAT(told("Degraded"), StartsWith("True UnreadableRecord"));
  EXPECT_EQ(world.node("a").annotation(upgrade_key), R"({"version":2})");
  EXPECT_EQ(story("a"), "");
}

TEST_F(DaemonSets, ASelectorThatMatchesNoNodeIsQuotedUntilANodeJoins) {
  constexpr Text quoted = R"(the node selector "pool=gup" matches no node)";
  roll("nodeSelector: {matchLabels: {pool: gup}}");
  settle();
  EXPECT_THAT(told("Progressing"), testing::AllOf(StartsWith("False NoNodeSelected"), HasSubstr(quoted)));
  EXPECT_THAT(told("Ready"), testing::AllOf(StartsWith("True"), HasSubstr(quoted)));

  publish("v2");
  settle();
  EXPECT_THAT(told("Ready"), testing::AllOf(StartsWith("False Outdated"), HasSubstr(quoted)));
  EXPECT_THAT(told("Degraded"), StartsWith("False"));

  label("a", "pool", "gup");
  settle();
  EXPECT_THAT(told("Ready") + told("Progressing"), Not(HasSubstr(quoted)));
  EXPECT_EQ(cordon_order, "a");
}

TEST_F(DaemonSets, WithNoLimitStatedAnywhereATenthOfTheNodesGoAtOnce) {
  nodes("c d e f g h i j k l m n o p q r s t");
  int version = 1;
  const auto most_at_once = [&](Text spec) {
    roll(spec);
    settle();
    forget_stories();
    publish(fmt::format("v{}", ++version));
    expect_all_done();
    return most_cordoned;
  };
  EXPECT_EQ(most_at_once(""), 1);
  EXPECT_EQ(most_at_once("maxParallelUpgrades: 0"), 2);
  EXPECT_EQ(most_at_once("maxParallelUpgrades: 20"), 20);
  policy("maxUnavailable: 5");
  EXPECT_EQ(most_at_once("maxParallelUpgrades: 0"), 5);
}

TEST_F(DaemonSets, ATenthOfFewNodesIsOne) {
  publish("v2");
  roll("maxParallelUpgrades: 0");
  expect_all_done();
  EXPECT_EQ(most_cordoned, 1);
}

TEST_F(DaemonSets, ANodeWhoseClockIsAheadHasAReadyDriver) {
  skew_clock_of("b", 1h);
  publish("v2");
  roll(
      "components: [{name: driver, namespace: default, daemonSet: driver}, "
      "{name: plugin, namespace: default, daemonSet: plugin}]");
  run_to("a", "evict:driver");
  come_up_with_clock_off(1h, 10s);
  world.run_for(1min);
  EXPECT_EQ(states(), "upgrade-done upgrade-done");
  EXPECT_THAT(told("Ready"), StartsWith("True"));
}

class SkewedClock : public DaemonSets, public testing::WithParamInterface<Duration> {
 protected:
  SkewedClock() { world.patch(kube::daemon_sets, "default/driver", "spec: {minReadySeconds: 120}"); }

  // A new operator goes on with the wait, and does not begin it again.
  void expect_release_after_two_minutes() {
    world.run_for(1min);
    restart();
    world.run_for(50s);
    EXPECT_THAT(cordoned(), StartsWith("a"));
    world.run_for(20s);
    EXPECT_THAT(story("a"), testing::EndsWith("uncordon"));
    EXPECT_EQ(world.node("a").annotation("refit.dev/ready-pods"), "");
  }
};
INSTANTIATE_TEST_SUITE_P(AheadOrBehind, SkewedClock, testing::Values<Duration>(1h, -1h));

TEST_P(SkewedClock, ARestartWaitsMinReadySecondsByTheOperatorsClock) {
  publish("v2");
  roll();
  run_to("a", "evict:driver");
  come_up_with_clock_off(GetParam(), 10s);
  expect_release_after_two_minutes();
}

TEST_P(SkewedClock, AReleaseCheckWaitsMinReadySecondsByTheOperatorsClock) {
  policy("maxUnavailable: 1, release: {waitForDaemonSets: [default/driver]}");
  rebooting();
  run_to("a", "reboot");
  come_up_with_clock_off(GetParam(), 20s);
  world.run_for(5s);
  expect_release_after_two_minutes();
}

TEST_F(DaemonSets, APodThatLapsesBeginsItsMinReadySecondsAgain) {
  world.patch(kube::daemon_sets, "default/driver", "spec: {minReadySeconds: 120}");
  publish("v2");
  roll();
  run_to("a", "evict:driver");
  world.run_for(100s);
  skew_clock_of("a", 90s);  // All that shows of a lapse that the watch has missed.
  world.run_for(100s);
  EXPECT_EQ(cordoned(), "a");
  world.run_for(5min);
  expect_all_done();
}

class DeadDriver : public DaemonSets, public testing::WithParamInterface<Text> {};
INSTANTIATE_TEST_SUITE_P(AnyWayToClearTheNode, DeadDriver,
                         testing::Values("", "drain: {when: Always, force: true}",
                                         "podDeletion: null, drain: {force: true}",
                                         "waitForCompletion: {podSelector: {matchLabels: {app: user}}}"));

TEST_P(DeadDriver, IsReplacedUnderAUserThatCannotFinishWithoutIt) {
  stuck_user();
  break_on_a("driver");
  world.remove(kube::pods, "default/user");
  publish("v2");
  roll(GetParam());
  world.run_for(4min);
  EXPECT_EQ(story("a"), "cordon evict:driver");

  let_user_go();
  expect_all_done();
  EXPECT_EQ(story("a"), "uncordon");
}

TEST_F(DaemonSets, AMendedTemplateReplacesAFailedDriverUnderAStuckUser) {
  fail_on_a(with_plugin);
  stuck_user();
  forget_stories();
  publish("v3");
  world.run_for(4min);
  EXPECT_EQ(story("a"), "evict:user evict:driver");

  let_user_go();
  expect_all_done();
  EXPECT_EQ(world.node("a").label(plugin_key), "wanted");
}

TEST_F(DaemonSets, AStuckUserKeepsADriverThatIsUp) {
  stuck_user();
  publish("v2");
  roll();
  world.run_for(1h);
  EXPECT_EQ(story("a"), "cordon evict:user");
  EXPECT_THAT(told("Degraded"), StartsWith("True EvictionFailed"));
}

TEST_F(DaemonSets, AnUnreadyDriverStaysForAUsersWholeGracePeriod) {
  stuck_user("terminationGracePeriodSeconds: 3600");
  break_on_a("driver");
  publish("v2");
  roll();
  world.run_for(59min);
  EXPECT_EQ(story("a"), "cordon evict:user");
  world.run_for(5min);
  EXPECT_EQ(story("a"), "evict:driver");
}

TEST_F(DaemonSets, AnUnreadyDriverStaysWhileAnotherUserLives) {
  stuck_user();
  world.apply(R"({apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: other},
      spec: {minAvailable: 1, selector: {matchLabels: {app: other}}}})");
  pod("other", "a", "", with_device);
  break_on_a("driver");
  publish("v2");
  roll();
  world.run_for(1h);
  EXPECT_EQ(story("a"), "cordon evict:user");
}

TEST_F(DaemonSets, ADeadPluginThatIsReplacedEarlyStillRestartsAfterTheDriver) {
  stuck_user();
  break_on_a("plugin");
  publish("v2");
  roll(R"(components: [{name: driver, namespace: default, daemonSet: driver},
      {name: plugin, namespace: default, daemonSet: plugin, restart: WithEarlier}])");
  world.run_for(4min);
  EXPECT_EQ(story("a"), "cordon evict:user evict:plugin");

  let_user_go();
  expect_all_done();
  EXPECT_EQ(story("a"), "evict:driver evict:plugin uncordon");
}

}  // namespace
}  // namespace refit::scenarios
