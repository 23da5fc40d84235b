#include "kinds/packages/api/node_state.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Trouble : public Scenario {
 protected:
  Trouble() { nodes("a"); }

  // A pod that claims to be the apply stage of package aa.
  void forge(Text name, Text ns) {
    pod(name, "a",
        fmt::format(R"(namespace: {}, labels: {{app: null, skyhook.nvidia.com/name: demo}}, annotations:
        {{skyhook.nvidia.com/package: '{{"name":"aa","version":"1.0.0","skyhook":"demo","stage":"apply"}}'}})",
                    ns),
        "initContainers: [{name: aa-init, image: x}]");
  }
};

TEST_F(Trouble, AFailingStepIsNamedOnceAndItsRestartsAreCounted) {
  fail("aa-applycheck");
  skyhook("packages: {aa: {}}");
  settle();
  constexpr Text cause = "a: package aa:1.0.0, stage apply: step tune.sh exited 3\nno such disk";
  EXPECT_EQ(condition("PackageFailed"), fmt::format("True StepFailed: {}", cause));
  EXPECT_EQ(events("StepFailed"), named(fmt::format("Warning Skyhook/demo: Node {}\n", cause)));
  EXPECT_THAT(condition(kube::nodes, "a", named("skyhook.nvidia.com/demo/Erroring")), StartsWith("True"));
  EXPECT_EQ(status()["nodeState"]["a"]["aa|1.0.0"]["restarts"].integer(),
            std::ssize(env_of("aa-applycheck", "")) - (api.runs_jobs ? 0 : 1));
  EXPECT_EQ(status()["nodesInProgress"].integer(), 1);
  mend_and_retry();
  world.run_for(10min);
  EXPECT_EQ(story("a"), api.runs_jobs ? "aa:apply aa:apply aa:config" : "aa:apply aa:config");
  EXPECT_EQ(condition("PackageFailed"), "absent");
}

TEST_F(Trouble, AnImageThatCannotBePulledIsNamedAtOnceAndErrorsAfterTwoMinutes) {
  behave("aa-init", "", [](sim::Fate& fate) { fate.pull_error = "no such tag"; });
  skyhook("packages: {aa: {}}");
  world.run_for(110s);
  EXPECT_EQ(statuses(), "in_progress");
  EXPECT_THAT(condition("ImagePullFailed"), HasSubstr("cannot pull image example.com/aa:1.0.0: no such tag"));
  EXPECT_EQ(occurrences(events("ImagePullFailed"), "Warning"), 1);
  world.run_for(20s);
  EXPECT_EQ(statuses(), "erroring");
  mend();
  edit("packages: {aa: {image: example.com/right}}");
  world.run_for(20s);
  EXPECT_EQ(statuses(), "complete");
}

class RejectingKubelet : public Scenario {
 protected:
  // The simulated kubelet keeps out of it, so that the test can answer in its place.
  RejectingKubelet() : Scenario({.kubelet = 1h}) { nodes("a"); }
};

TEST_F(RejectingKubelet, ItsPodsAreNamedAndReplacedEverLessOften) {
  world.observe([&](const sim::Change& change) {
    if (!change.kind->is(kube::pods) || change.before) return;
    world.clock().schedule(10ms, [&, key = change.after.key()] {
      world.patch(kube::pods, key, "status: {phase: Failed, reason: OutOfcpu, message: no room}",
                  sim::Part::Status);
    });
  });
  skyhook("packages: {aa: {}}");
  world.run_for(10min);
  EXPECT_EQ(statuses(), "erroring");
  EXPECT_THAT(condition("PackageFailed"), HasSubstr("OutOfcpu: no room"));
  EXPECT_THAT(occurrences(story("a"), "aa:apply"), testing::AllOf(testing::Ge(4), testing::Le(10)));
}

TEST_F(Trouble, APodThatTheServerRefusesIsNamed) {
  connection->inject([](const kube::Request& request) {
    return request.method == kube::Method::Post && request.path.ends_with(runs_path) ? sim::Fault::refuse(403)
                                                                                     : sim::Fault{};
  });
  skyhook("packages: {aa: {}}");
  world.run_for(3min);
  EXPECT_THAT(
      condition("PackageFailed"),
      HasSubstr("PodCannotStart: a: package aa:1.0.0, stage apply: cannot write " + runs_path.substr(1)));
  EXPECT_EQ(statuses(), "erroring");
  connection->inject({});
  settle();
  EXPECT_EQ(statuses(), "complete");
}

TEST_F(Trouble, ANodeSaysWhichReleasesFormatItsStateHas) {
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(world.node("a").annotation(api.node_release("demo")), api.stand_in_release);
}

TEST_F(Trouble, ARefusedPodIsNoConcernOfAnotherSkyhook) {
  skyhook("packages: {aa: {}}", "done");
  settle();
  connection->inject([](const kube::Request& request) {
    return request.method == kube::Method::Post && request.path.ends_with(runs_path) ? sim::Fault::refuse(403)
                                                                                     : sim::Fault{};
  });
  skyhook("packages: {bb: {}}");
  skyhook("priority: 300, packages: {cc: {}}", "later");
  world.run_for(3min);
  EXPECT_THAT(condition("PackageFailed"), HasSubstr("cannot write"));
  for (const char* other : {"done", "later"})
    EXPECT_THAT(to_text(status(other).value()), Not(HasSubstr("cannot write"))) << other;
}

TEST_F(Trouble, APodWhoseInputsChangedIsMarkedInvalidAndReplaced) {
  slow("aa-apply", 1min);
  skyhook("packages: {aa: {}}");
  run_to("a", "aa:apply");
  edit("packages: {aa: {env: [{name: MODE, value: new}]}}");
  std::string last_words;
  world.observe([&](const sim::Change& change) {
    if (!change.after && last_words.empty() && change.before.controller()["kind"].text() == api.kind)
      last_words = change.before.annotation(api.package());
  });
  settle();
  EXPECT_THAT(last_words, testing::EndsWith(R"(,"invalid":true})"));
  EXPECT_EQ(story("a"), "aa:apply aa:apply aa:config");
  EXPECT_EQ(env_of("aa-apply", "MODE").back(), "new");
}

TEST_F(Trouble, DefaultedFieldsAndHarmlessEditsMakeNoPodStale) {
  slow("aa-apply", 1min);
  skyhook("packages: {aa: {env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}}");
  run_to("a", "aa:apply");
  world.api().edit(kube::pods, step_pod().key(), "webhook", [](json::object& pod) {
    for (auto& container : pod["spec"].at("initContainers").as_array()) {
      apply_merge_patch(container, mapping("resources: {limits: {cpu: 500m}}"));
      container.at("env").as_array().push_back(mapping("name: PROXY, value: injected"));
    }
  });
  edit("additionalTolerations: [{operator: Exists}], packages: {aa: {gracefulShutdown: 5s}}");
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config");
}

TEST_F(Trouble, SkyhookOnlyAPodThatSkyhookStartedIsAdopted) {
  skyhook("packages: {aa: {}}");
  run_to("a", "aa:apply");
  stop();
  world.patch(kube::pods, step_pods().at(0).key(),
              "metadata: {annotations: {refit.dev/step: null, refit.dev/inputs: null}}");
  annotate("a", state_key, {});
  annotate("a", "refit.dev/packages_demo", {});
  restart();
  settle();
  EXPECT_EQ(story("a"), "aa:apply aa:config");
}

TEST_F(Trouble, AForgedPodRecordsNothingAndStallsNothing) {
  stop();
  forge("inside", "skyhook");
  forge("outside", "default");
  skyhook("packages: {aa: {interrupt: {type: noop}}}");
  restart();
  settle();
  EXPECT_EQ(story("a"), "cordon aa:apply aa:config aa:interrupt aa:post-interrupt uncordon");
  EXPECT_TRUE(step_pods().empty() && world.list(kube::pods, "default").empty());
}

TEST_F(Trouble, DeletingAnEntryRerunsThePackageEvenBesideAFailingNode) {
  nodes("b");
  fail("aa-apply");
  skyhook("packages: {aa: {}}");
  settle();
  mend();
  fail("aa-apply", "b");
  annotate("a", state_key, {});
  world.run_for(20s);
  EXPECT_EQ(statuses(), "complete erroring");
}

TEST_F(Trouble, MalformedStateStopsOnlyItsOwnNodeAndIsNotOverwritten) {
  nodes("b");
  skyhook("packages: {aa: {}}");
  skyhook("priority: 1, packages: {bb: {}}", "first");
  run_to("a", "aa:apply");
  const auto state = world.node("a").annotation(state_key);
  annotate("a", state_key, R"({"aa|1.0.0":{"stage":7}})");
  edit("packages: {cc: {}}", "first");
  settle();
  EXPECT_EQ(world.node("a").annotation(state_key), R"({"aa|1.0.0":{"stage":7}})");
  EXPECT_EQ(condition("NodeStateMalformed"),
            "True ParseError: nodeState annotation cannot be parsed on 1 node(s): a");
  EXPECT_EQ(statuses() + " " + statuses("first"), "unknown complete complete complete");
  annotate("a", state_key, state);
  settle();
  EXPECT_EQ(statuses(), "complete complete");
  EXPECT_EQ(condition("NodeStateMalformed"), "absent");
}

TEST_F(Trouble, AnInvalidSkyhookIsReportedAndStopsNoOther) {
  const std::string long_name(56, 'x');
  skyhook("priority: 1, packages: {bb: {}}", long_name);
  skyhook("priority: 1, packages: {bb: {dependsOn: {cc: 1.0.0}}, cc: {dependsOn: {bb: 1.0.0}}}", "cycle");
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_THAT(condition("Invalid", long_name), HasSubstr("metadata.name has 56 characters"));
  EXPECT_THAT(condition("Invalid", "cycle"), HasSubstr("dependsOn forms a cycle"));
  EXPECT_EQ(story("a"), "aa:apply aa:config");
}

TEST_F(Trouble, EntriesFromBeforeSkyhook05AreRefusedAndKept) {
  const std::string old = R"({"aa":{"name":"aa","version":"1.0.0","stage":"config","state":"complete"}})";
  annotate("a", state_key, old);
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_THAT(condition("NodeStateMalformed"), HasSubstr("cannot be parsed on 1 node(s): a"));
  EXPECT_THAT(packages::parse_node_state(old).error().message,
              HasSubstr("is from before Skyhook 0.5; let upstream"));
  EXPECT_EQ(world.node("a").annotation(state_key), old);
  EXPECT_EQ(story("a"), "");
}

}  // namespace
}  // namespace refit::scenarios
