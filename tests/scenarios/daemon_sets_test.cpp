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
    world.add_daemon_set({.name = "driver", .on_delete = true});
    world.add_daemon_set({.name = "plugin",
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
    world.add_daemon_set({.name = "validator"});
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
  pod("user", "a", "", with_device);
  publish("v2");
  roll("podDeletion: {force: false}");
  world.run_for(6min);
  EXPECT_THAT(told("Degraded"), StartsWith("True EvictionFailed: node a: pod default/user"));
  EXPECT_EQ(story("a"), "cordon");

  roll("podDeletion: {force: false}, drain: {when: EvictionFailed, force: true}");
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
    world.add_daemon_set({.name = name,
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

}  // namespace
}  // namespace refit::scenarios
