#include "fixtures.hpp"
#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

class PlanCommand : public FleetPlugin {
 protected:
  PlanCommand() { change_demo("interruptionBudget: {count: 1}"); }

  // The plan in JSON, which lasts until the next one.
  JsonView plan(int code, const std::string& flags = "") {
    const Ran ran = run("plan -o json" + flags);
    EXPECT_EQ(ran.code, code) << ran.out << ran.err;
    EXPECT_EQ(link.writes(), 0);
    return plan_ = parse_json(ran.out).value_or(nullptr);
  }

  static std::string kernel(std::string_view spec) {
    return fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: demo}}, spec: {{{}}}}}",
                       api.api_version(), api.kind, spec);
  }

 private:
  json::value plan_;
};

class PlanOfJobs : public PlanCommand {
 protected:
  PlanOfJobs() {
    for (const std::string node : {"a", "b"}) {
      add_pod("rank-" + node, node, "TrainJob",
              "restartPolicy: Never, schedulerName: gangs, containers: [{name: train, image: train, "
              "resources: {requests: {nvidia.com/gpu: '8'}}}]");
      world.patch(kube::pods, "default/rank-" + node,
                  "metadata: {labels: {training.kubeflow.org/job-name: llm}}");
    }
  }
};

TEST_F(PlanOfJobs, CountsOneRestartOfAJobThatGoesTogether) {
  change_demo("interruptionBudget: {count: 3}");
  EXPECT_THAT(run("plan").out,
              testing::AllOf(HasSubstr("Order        1 idle, then 2 with their jobs\n"),
                             HasSubstr("Jobs         1 restart of 1 job; 8.0 GPU-hours lost\n")));
  const JsonView found = plan(0, " --restart-time 2h");
  EXPECT_EQ(found["summary"]["gpuHoursLost"].value(), 32.0);
  EXPECT_EQ(found["nodes"].items().at(0)["order"].text(),
            "it has 1 pod to move, with 8 GPUs, and goes with the other nodes of job default/llm");
}

TEST_F(PlanOfJobs, CountsARestartForEachRoundOfAJobThatIsLargerThanTheBudget) {
  EXPECT_THAT(run("plan").out, HasSubstr("Jobs         2 restarts of 1 job; 16.0 GPU-hours lost\n"));
}

TEST_F(PlanOfJobs, GetsPastProtectedJobsOnceItIsToldTheTimeThatTheyHaveLeft) {
  set_policy("drain: {reserve: 100%, waitForPods: {matchLabels: {training.kubeflow.org/job-name: llm}}}");
  EXPECT_THAT(run("plan").out, testing::AllOf(HasSubstr("BLOCKED on 2 nodes"), HasSubstr("--job-time")));
  const JsonView found = plan(0, " --job-time 72h");
  EXPECT_THAT(found["summary"]["lastEnd"].string(), testing::StartsWith("2026-01-04T00:1"));
  EXPECT_EQ(found["summary"]["jobsRestarted"].integer(-1), 0);
  EXPECT_THAT(run("plan --job-time 9000h").err, HasSubstr("--job-time must be at most 60d"));
}

TEST_F(PlanOfJobs, WhyGivesANodesPlaceInLine) {
  EXPECT_THAT(
      run("why a").out,
      HasSubstr("Its place in line:\n  After 1 node that can be cleared more easily: it has 1 pod to move"));
}

TEST_F(PlanCommand, GivesTheSummaryThenTheStepsAndWaves) {
  add_pod("web", "a", "ReplicaSet");
  add_pod("bare", "c");
  set_policy("pullImagesFirst: false, drain: {force: true}");
  const Ran ran = run("plan --at 2026-01-01T10:00:00Z");
  EXPECT_EQ(ran.code, 0);
  EXPECT_EQ(ran.out, R"(Plan as of Thu 2026-01-01 10:00 UTC: all of it can finish.

  Nodes        3 of 3; 3 cordoned, at most 1 at a time
  Steps        18
  Reboots      3
  Waves        3
  Order        1 idle, then 2 with pods to move
  Pods moved   2
  First start  at once
  Last end     Thu 2026-01-01 10:16 UTC, about 17m after the first start

Warnings
  - 1 pod with no controller would be evicted and not come back: default/bare

Steps
  3 nodes  demo/driver:2.0 apply, config, interrupt, post-interrupt
  3 nodes  demo/tuning:1.0 apply, config

Waves
  WAVE  START (UTC)           NODES  REBOOTS  EVICTIONS  ZONE  NAMES
  ----  -----------           -----  -------  ---------  ----  -----
  1     Thu 2026-01-01 10:00  1      1        0          b     b
  2     Thu 2026-01-01 10:05  1      1        1          a     a
  3     Thu 2026-01-01 10:11  1      1        1          c     c

Assumes that every step succeeds in 30s, and that a reboot takes 3m.
)");
}

TEST_F(PlanCommand, CopiesEveryKindThatTheEngineReads) {
  plan(0);
  operate(1s);
  std::map<std::string, std::set<std::string>> listed;
  for (const sim::Served& each : world.requests()) {
    const std::string& path = each.request.path;
    if (path.contains("limit=") && !path.contains("deployments"))
      listed[each.client].insert(path.substr(0, path.find('?')));
  }
  EXPECT_GT(listed["plugin"].size(), 10U);
  EXPECT_EQ(listed["plugin"], listed["operator"]);
}

TEST_F(PlanCommand, NamesABlockerAndSeesItClearedByAManifest) {
  add_guarded_pod("a");
  const JsonView blocked = plan(2);
  EXPECT_EQ(blocked["summary"]["reboots"].integer(), 2);
  EXPECT_THAT(blocked["blockers"].items().at(0)["cause"].string(),
              HasSubstr("PodDisruptionBudget default/db"));
  EXPECT_EQ(plan(0, " -f " + saved(budget("db", "db", 0)))["summary"]["reboots"].integer(), 3);
}

TEST_F(PlanCommand, CountsOneRebootANodeForAnInterruptGroup) {
  add_fellow("later");
  EXPECT_EQ(plan(0)["summary"]["reboots"].integer(), 3);
  annotate("later", "refit.dev/interrupt-group", "", rollouts);
  EXPECT_EQ(plan(0)["summary"]["reboots"].integer(), 6);
}

TEST_F(PlanCommand, WaitsForWindowsThatAreWeeksAway) {
  set_policy("windows: [{days: [Sat], weeksOfMonth: [-1], start: '22:00', end: '22:02'}]");
  const auto waves = plan(0)["waves"].items();
  ASSERT_EQ(waves.size(), 3U);
  EXPECT_THAT(waves[0]["start"].string(), HasSubstr("2026-01-31T22:00"));
  EXPECT_THAT(waves[2]["start"].string(), HasSubstr("2026-03-28T22:00"));
}

TEST_F(PlanCommand, EndsWhereTheEngineWouldTryForEver) {
  add_guarded_pod("a");
  set_policy("drain: {timeout: 5m, onTimeout: GiveUp}, windows: [{start: '22:00', end: '23:00'}]");
  EXPECT_EQ(plan(2)["summary"]["reboots"].integer(), 2);
}

TEST_F(PlanCommand, EndsWhenAnEvictedPodKeepsComingBack) {
  sim::add_workload(world, {.name = "pinned", .pod_spec = {{"nodeName", "a"}}});
  world.run_for(5s);
  const JsonView summary = plan(0, "")["summary"];
  EXPECT_EQ(summary["evictions"].integer(), 0);
  EXPECT_EQ(summary["reboots"].integer(), 3);
}

TEST_F(PlanCommand, NamesWhatWouldBeLostOrRefusedOrRebootedUnderItsBudget) {
  world.apply(R"({apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {backoffLimit: 0,
      template: {spec: {nodeName: a, restartPolicy: Never, containers: [{name: train, image: train}]}}}})");
  sim::add_workload(world, {.name = "stayer", .min_available = 1, .pod_spec = {{"nodeName", "c"}}});
  world.run_for(10s);
  EXPECT_THAT(run("plan").out, testing::AllOf(HasSubstr("on a: IrreplaceablePod"), HasSubstr("Job train"),
                                              HasSubstr("on c: PodDisruptionBudget")));
  world.apply(R"({apiVersion: v1, kind: Namespace,
      metadata: {name: skyhook, labels: {pod-security.kubernetes.io/enforce: baseline}}})");
  change_demo("packages: {tuning: null}");
  const JsonView refused = plan(2);
  EXPECT_THAT(to_text(refused["blockers"].value()), HasSubstr("PodSecurity"));
  EXPECT_EQ(refused["summary"]["mostCordoned"].integer(), 0);
}

TEST_F(PlanCommand, StartsAnOperationWhenItsWindowOpens) {
  world.remove(rollouts, "demo");
  set_policy("windows: [{days: [Sat], start: '22:00', end: '22:02'}]");
  const auto waves = plan(0, " -f " + saved(operation("", "reboot: {}")))["waves"].items();
  ASSERT_EQ(waves.size(), 3U);
  EXPECT_THAT(waves[0]["start"].string(), HasSubstr("2026-01-03T22:00"));
  EXPECT_THAT(waves[2]["start"].string(), HasSubstr("2026-01-17T22:00"));
}

TEST_F(PlanCommand, TakesAGeneratedNameAndANullAnnotation) {
  world.remove(rollouts, "demo");
  json::value manifest = yaml(operation(""));
  manifest.as_object()["metadata"] =
      yaml("{generateName: job-, annotations: {note: null}, labels: {team: null}}");
  const std::string twice = to_yaml(manifest) + "---\n" + to_yaml(manifest);
  EXPECT_EQ(plan(0, " -f " + saved(twice))["summary"]["steps"].integer(), 6);
}

TEST_F(PlanCommand, RefusesWhatIsPastALimitOfTheSchema) {
  json::value many = yaml(operation(""));
  json::array& groups = many.at("spec").at("custom").at("workflow").as_array();
  while (groups.size() < 33) {
    json::value group = groups.front();
    group.at("metadata").at("name") = fmt::format("g{}", groups.size());
    groups.push_back(std::move(group));
  }
  const std::vector<std::pair<std::string, std::string>> cases{
      {to_text(many), "spec.custom.workflow: has 33 items, and may have at most 32"},
      {own_object("Operation", "job", "custom: {workflow: []}"), "has 0 items, and needs at least 1"},
      {own_object("NodeHold", "repair", "nodeName: " + std::string(300, 'a')),
       "spec.nodeName: has 300 characters"},
      {own_object("MaintenancePolicy", "fleet",
                  "windows: [{days: [Sat, Sat], start: '22:00', end: '23:00'}]"),
       R"(spec.windows[0].days: has "Sat" twice)"}};
  for (const auto& [text, complaint] : cases)
    EXPECT_THAT(run("plan -f " + saved(text)).err, HasSubstr(complaint));
}

TEST_F(PlanCommand, TakesASnapshotFileWithAnEmptyList) {
  const std::string nodes = saved(to_text(world.node("a").view().value()));
  const std::string none = nodes + ".none";
  std::ofstream(none) << "{apiVersion: v1, kind: List, items: []}";
  plan(0, " --snapshot " + nodes + " --snapshot " + none);
  EXPECT_THAT(run("plan -f " + none).err, HasSubstr("holds no objects"));
  std::filesystem::remove(none);
}

TEST_F(PlanCommand, KeepsDownWhatIsDownAndUnreadyWhatIsUnready) {
  world.behave([](const sim::Launch& launch, sim::Fate& fate) {
    if (launch.node() == "b") fate.ready_after = 24h;
  });
  sim::add_workload(world, {.name = "web", .replicas = 2, .min_available = 1});
  world.kubelets().power_off("c");
  world.run_for(10min);
  const auto blockers = plan(2)["blockers"].items();
  ASSERT_EQ(blockers.size(), 3U);
  EXPECT_EQ(blockers[0]["node"].string() + blockers[0]["reason"].string(), "cNodeSilent");
  EXPECT_EQ(blockers[1]["reason"].text(), "PodDisruptionBudget");
}

TEST_F(PlanCommand, TakesAPodThatIsStartingToBecomeReady) {
  world.behave([](const sim::Launch&, sim::Fate& fate) { fate.ready_after = 2min; });
  sim::add_workload(world, {.name = "web", .replicas = 2, .min_available = 1});
  world.run_for(1min);
  EXPECT_EQ(plan(0)["summary"]["reboots"].integer(), 3);
}

TEST_F(PlanCommand, JudgesHowLongAPodHasBeenStartingByItsNodesClock) {
  world.behave([](const sim::Launch&, sim::Fate& fate) { fate.ready_after = 2min; });
  sim::add_workload(world, {.name = "web", .replicas = 2, .min_available = 1});
  world.run_for(1min);
  const auto date_an_hour_ago = [&](const kube::Resource& resource, std::string_view field) {
    for (const auto& each : world.list(resource)) {
      json::object status = each["status"].object();
      for (auto& condition : array_at(status, "conditions"))
        condition.as_object()[field] = format_time(world.clock().now() - 1h);
      world.api().set_status(resource, each.key(), std::move(status), "kubelet");
    }
  };
  date_an_hour_ago(kube::nodes, "lastHeartbeatTime");
  date_an_hour_ago(kube::pods, "lastTransitionTime");
  EXPECT_EQ(plan(0)["summary"]["reboots"].integer(), 3);
}

TEST_F(PlanCommand, SaysWhereAPodGoesOrThatItHasNoRoom) {
  const std::string big = "containers: [{name: app, image: app, resources: {requests: {cpu: '3'}}}]";
  change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}");
  add_pod("db", "a", "StatefulSet", big);
  add_pod("other", "b", "Job", big);
  const auto move = [&] { return plan(0)["nodes"].items().at(0)["evictions"].items().at(0); };
  EXPECT_EQ(move()["to"].text(), "c");
  world.cordon("c");
  EXPECT_THAT(move()["pendingFirst"].string(), HasSubstr("cpu"));
  EXPECT_EQ(move()["to"].text(), "a");
}

TEST_F(PlanCommand, CountsOnlyWhatIsLeftOfARolloutUnderWay) {
  sim::add_daemon_set(world, {.name = "cni"});
  set_policy("release: {waitForDaemonSets: [default/cni]}");
  // While a node drains, runs a step, is silent, and is back but not Ready.
  for (const Duration more : {1s, 4s, 50s, 18s, 4s}) {
    operate(more);
    const int rebooted = world.reboots("a") + world.reboots("b") + world.reboots("c");
    for (const char* start : {"", " --at 2026-01-08T10:00:00Z"})
      EXPECT_EQ(plan(0, start)["summary"]["reboots"].integer(), 3 - rebooted) << format_time(world.now());
  }
  operate(10min);
  EXPECT_THAT(run("plan").out, HasSubstr("nothing to do"));
}

TEST_F(PlanCommand, DoesNotCountOnANodeThatIsLongOverdueFromItsReboot) {
  operate(20s);
  world.kubelets().power_off("a");
  operate(1h);
  EXPECT_EQ(plan(2)["blockers"].items().at(0)["node"].text(), "a");
}

TEST_F(PlanCommand, JudgesARebootingNodeAsOfNowWhenThePlanStartsLater) {
  operate(20s);
  world.kubelets().power_off("a");
  operate(1min);
  const JsonView later = plan(0, " --at 2026-01-08T10:00:00Z");
  EXPECT_THAT(later["waves"].items().back()["start"].string(), HasSubstr("2026-01-08T10:"));
}

TEST_F(PlanCommand, WarnsThatAFailingStepIsTakenToSucceed) {
  make_steps([](sim::Fate& fate) { fate.exit_code = 3; });
  operate(1min);
  EXPECT_THAT(plan(0)["warnings"].strings(), testing::ElementsAre(HasSubstr("is failing now on a")));
}

TEST_F(PlanCommand, AppliesAManifestOverTheStoredObject) {
  operate(10min);
  const std::string driver =
      "packages: {driver: {version: '2.1', image: example.com/driver}, tuning: {version: '1.0', image: "
      "example.com/tuning}}";
  const JsonView upgrade = plan(0, " -f " + saved(kernel(driver)));
  EXPECT_EQ(upgrade["summary"]["reboots"].integer(), 0);
  EXPECT_EQ(upgrade["summary"]["waves"].integer(), 1);
  EXPECT_EQ(upgrade["nodes"].items().at(0)["steps"].items().at(0)["stage"].text(), "upgrade");
}

TEST_F(PlanCommand, RefusesAManifestThatTheClusterWould) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {own_object("MaintenancePolicy", "fleet", "maxUnavailible: 1"), "spec.maxUnavailible: unknown field"},
      {own_object("MaintenancePolicy", "fleet", "maxUnavailable: few"), "spec.maxUnavailable"},
      {own_object("MaintenancePolicies", "fleet", ""), "no such kind"},
      {own_object("NodeHold", "repair", ""), "spec.nodeName is required"},
      {kernel("packages: {driver: {version: 2.0, image: x}}"), "spec.packages.driver.version"},
      {kernel("interruptionBudget: {count: '1'}"), "spec.interruptionBudget.count"},
      {kernel("packages: {driver: {version: '2.0', image: x, dependsOn: {base: '1.0'}}}"), "base"},
      {kernel("deploymentPolicy: absent"), R"(deploymentPolicy "absent" not found)"},
      {"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailible: 1}}",
       "spec.minAvailible is not a field"},
      {"# nothing", "holds no objects"},
      {"- a list", "no kind"},
      {"kind:\u00a0Skyhook\nspec: {}", "line 1 has a no-break space"},
      {"a: [", "line"}};
  for (const auto& [text, complaint] : cases) {
    const Ran ran = run("plan -f " + saved(text));
    EXPECT_EQ(ran.code, 1) << text;
    EXPECT_THAT(ran.err, HasSubstr("refit-plan-"));
    EXPECT_THAT(ran.err, HasSubstr(complaint));
  }
}

TEST_F(PlanCommand, FailsForAnOperationThatWouldBeRefused) {
  const Ran ran = run("plan -f " + saved(own_object("Operation", "renew", "renewCertificates: {}")));
  EXPECT_EQ(ran.code, 1) << ran.out;
  EXPECT_THAT(ran.err, HasSubstr(R"(Operation "renew" would be refused with NotKubeadmCluster)"));
}

TEST_F(PlanCommand, ReadsASnapshotHoweverItWasSaved) {
  add_guarded_pod("a");
  world.run_for(1s);
  std::string text =
      "\xEF\xBB\xBF# Saved on Windows.\n---\n---\n{apiVersion: v1, kind: NODE, metadata: {name: d}}\n";
  for (const auto& resource : {kube::disruption_budgets, rollouts, kube::pods, kube::nodes}) {
    for (const sim::Object& object : world.list(resource)) text += "---\n" + to_yaml(object.view().value());
  }
  const std::string flags = "plan -o wide --at 2026-01-01T10:00:00Z";
  const Ran live = run(flags);
  connected_with.reset();
  const Ran copied = run(flags + " --snapshot " + saved(join(split(text, '\n'), "\r\n")));
  EXPECT_EQ(copied.code, 2);
  EXPECT_EQ(copied.out, live.out);
  EXPECT_THAT(copied.err, HasSubstr("does not read: NODE (v1)"));
  EXPECT_FALSE(connected_with);
}

TEST_F(PlanCommand, FoldsManyWavesUnlessItIsWide) {
  change_demo("packages: {driver: null}");
  for (int node = 0; node < 12; ++node) add_machine(fmt::format("n{:02}", node), "a");
  EXPECT_THAT(run("plan").out, testing::ContainsRegex("\n  11-13 .* 3 .*n07, n08 and 1 more\n  14 "));
  EXPECT_THAT(run("plan -o wide").out, testing::ContainsRegex("\n  12 .* n08\n"));
}

}  // namespace
}  // namespace refit::cli
