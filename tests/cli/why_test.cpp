#include "fixtures.hpp"
#include "fleet_fixture.hpp"
#include "model/wait.hpp"

namespace refit::cli {
namespace {

struct WhyCase {
  std::string_view reason;
  std::string_view cause;
  void (*arrange)(FleetPlugin&);
  Duration then = 30s;
  std::string_view remedy;  // For a reason that is not the gate's.
};

void fail_step(sim::Fate& fate) {
  fate.exit_code = 3;
  fate.message = "no headers";
}

void annotate_demo(FleetPlugin& f, const std::string& key) { f.annotate("demo", key, "true", rollouts); }

// Leaves a held, and b in line.
void two_busy_nodes(FleetPlugin& f, std::string_view drain) {
  f.change_demo(
      "nodeSelectors: {matchLabels: {kubernetes.io/hostname: null}, matchExpressions: [{key: "
      "kubernetes.io/hostname, operator: In, values: [a, b]}]}");
  for (const std::string node : {"b", "a"}) f.add_pod("job-" + node, node, "TrainJob");
  f.set_policy(
      fmt::format("maxUnavailable: 1, pullImagesFirst: false, drain: {{waitForPods: {{matchExpressions: "
                  "[{{key: absent, operator: DoesNotExist}}]}}, {}}}",
                  drain));
  f.operate(1min);
}

void one_rack(FleetPlugin& f, int budget) {
  for (const auto* node : {"a", "b"}) f.world.patch(kube::nodes, node, "metadata: {labels: {rack: r1}}");
  f.change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: null, rack: r1}}");
  f.set_policy(fmt::format("maxUnavailable: {}, topology: {{key: rack, together: true}}", budget));
}

// The plugin runs no query. It goes by what the operator has found.
void check_health(FleetPlugin& f, std::string_view state, std::string_view message) {
  f.set_policy("healthChecks: [{name: alerts, url: 'http://prometheus', query: ALERTS}]");
  f.world.patch(
      sim::maintenance_policies, "fleet",
      fmt::format("status: {{healthChecks: [{{name: alerts, state: {}, message: {}}}]}}", state, message),
      sim::Part::Status);
}

// Each asks about node a, the only one that the Skyhook selects unless the case says otherwise.
// clang-format off
const std::vector<WhyCase> why_cases{
    {"NodeSilent", "kubelet is silent", [](FleetPlugin& f) { f.world.kubelets().power_off("a"); f.world.run_for(1min); }},
    {"NodeNotReady", "not Ready", [](FleetPlugin& f) { f.world.kubelets().set_ready("a", false); }},
    {"NodeDeleting", "being deleted", [](FleetPlugin& f) {
       f.world.patch(kube::nodes, "a", "metadata: {finalizers: [example.com/keep]}");
       f.world.remove(kube::nodes, "a"); }},
    {"UnsupportedPlatform", "runs windows", [](FleetPlugin& f) {
       f.world.patch(kube::nodes, "a", "status: {nodeInfo: {operatingSystem: windows}}", sim::Part::Status); }},
    {"OtherTool", "the GPU Operator", [](FleetPlugin& f) {
       f.world.patch(kube::nodes, "a", "metadata: {labels: {nvidia.com/gpu-driver-upgrade-state: drain-required}}"); }},
    {"IrreplaceablePod", "default/bare", [](FleetPlugin& f) { f.add_pod("bare", "a"); }},
    {"Yielded", "has given its share", [](FleetPlugin& f) {
       two_busy_nodes(f, "");
       f.world.remove(kube::pods, "default/job-b"); }, 25s},
    {"Reserved", "waits for pod default/job-a", [](FleetPlugin& f) {
       two_busy_nodes(f, "reserve: 1");
       f.world.remove(kube::pods, "default/job-b"); }},
    {"DomainTooLarge", "the 2 nodes of domain r1 go together", [](FleetPlugin& f) { one_rack(f, 1); }},
    {"AwaitingPeers", "node b, of the same domain r1", [](FleetPlugin& f) {
       one_rack(f, 2);
       f.add_guarded_pod("b"); }},
    {"PolicyPaused", "fleet is paused", [](FleetPlugin& f) { f.set_policy("paused: true"); }},
    {"CheckingPod", "being asked", [](FleetPlugin& f) {
       f.world.remove(rollouts, "demo");
       f.operator_link.inject([](const kube::Request& request) { return sim::Fault{.delay = request.path.contains("dryRun") ? 20s : 0s}; });
       f.world.apply(f.operation("")); }, 10s},
    {"PodRefused", "the guard says no", [](FleetPlugin& f) {
       f.world.remove(rollouts, "demo");
       f.refuse_writes("dryRun");
       f.world.apply(f.operation("")); }},
    {"PodCannotStart", "the guard says no", [](FleetPlugin& f) { f.refuse_writes(api.runs_jobs ? "/jobs" : "/pods"); }, 30s, "Clear what keeps the pod"},
    {"PodKeepsReturning", "has put pods back", [](FleetPlugin& f) {
       f.add_guarded_pod("a");
       f.operate(10s);
       for (int count = 0; count < 4; ++count) {
         f.add_pod("back", "a", "Widget");
         f.world.run_for(5s);
       } }},
    {"VolumesInUse", "disks^db", [](FleetPlugin& f) {
       sim::add_disk(f.world, "db", {});
       f.add_pod("db", "a", "StatefulSet", "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]");
       f.world.patch(kube::nodes, "a", "status: {volumesInUse: [kubernetes.io/csi/disks^db]}", sim::Part::Status); }},
    {"NodeDegraded", "DiskPressure", [](FleetPlugin& f) {
       f.world.remove(rollouts, "demo");
       f.hold("a");
       f.operate(10s);
       f.world.patch(kube::nodes, "a", "spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}");
       f.world.remove(sim::node_holds, "repair"); }},
    {"TurnTaken", "NodeHold/repair", [](FleetPlugin& f) { f.hold("a"); }},
    {"UnreadableHold", "refit.dev/hold", [](FleetPlugin& f) { f.annotate("a", model::own::hold, "{"); }},
    {"DrainGivenUp", "PodDisruptionBudget default/db", [](FleetPlugin& f) {
       f.add_guarded_pod("a");
       f.set_policy("drain: {timeout: 1m, onTimeout: GiveUp}"); }, 90s},
    {"DoesNotFit", "default/big", [](FleetPlugin& f) {
       f.add_pod("big", "a", "ReplicaSet", "containers: [{name: app, image: app, resources: {requests: {cpu: '5'}}}]");
       f.set_policy("drain: {fitCheck: Require}"); }},
    {"BudgetUsed", "fleet allows 1 unavailable, and 1 is (b)", [](FleetPlugin& f) { f.world.cordon("b"); f.set_policy("maxUnavailable: 1"); }},
    {"OutsideWindow", "opens at 2026-01-03T22:00:00Z", [](FleetPlugin& f) { f.set_policy("windows: [{days: [Sat], start: '22:00', end: '23:00'}]"); }},
    {"Blackout", "sales week", [](FleetPlugin& f) {
       f.set_policy("blackouts: [{from: '2025-12-01T00:00:00Z', until: '2026-02-01T00:00:00Z', reason: sales week}]"); }},
    {"OtherDomain", "now b", [](FleetPlugin& f) { f.hold("b"); f.set_policy("topology: {key: topology.kubernetes.io/zone}"); }},
    {"ControlPlane", "node b is not Ready", [](FleetPlugin& f) {
       for (const char* node : {"a", "b"}) f.world.patch(kube::nodes, node, "metadata: {labels: {node-role.kubernetes.io/control-plane: ''}}");
       f.world.kubelets().set_ready("b", false); }},
    {"InvalidPolicy", "spec.maxUnavailable", [](FleetPlugin& f) { f.set_policy("maxUnavailable: some"); }},
    {"PullingImages", "being pulled", [](FleetPlugin& f) { f.set_policy(""); f.world.kubelets().power_off("a"); }, 10s},
    {"AwaitingTurn", "/demo has the turn", [](FleetPlugin& f) {
       f.make_steps([](sim::Fate& fate) { fate.duration = 1h; }, "driver-apply");
       f.operate(10s);
       f.hold("a"); }},
    {"AwaitingGroup", "/later of interrupt group boot runs its stages first", [](FleetPlugin& f) {
       f.make_steps([](sim::Fate& fate) { fate.duration = 1h; }, "later-apply");
       f.add_fellow("later"); }},
    {"AwaitingStandby", "claim default/db", [](FleetPlugin& f) {
       f.add_disk_with_standby("BeforeDrain", [](const sim::Object& each) { return sim::DriverAnswer{each.labels().empty() ? 1s : 1h}; }); }},
    {"ProtectedPods", "default/job", [](FleetPlugin& f) { f.add_pod("job", "a"); f.change_demo("podNonInterruptLabels: {matchLabels: {app: job}}"); }},
    {"PodDisruptionBudget", "PodDisruptionBudget default/db", [](FleetPlugin& f) { f.add_guarded_pod("a"); }},
    {"EvictionRefused", "more than one PodDisruptionBudget", [](FleetPlugin& f) { f.add_guarded_pod("a"); f.world.apply(f.budget("twin", "db", 0)); }},
    {"UnmanagedPod", "default/bare", [](FleetPlugin& f) { f.add_guarded_pod("a"); f.operate(10s); f.add_pod("bare", "a"); }},
    {"EmptyDirData", "default/cache", [](FleetPlugin& f) {
       f.add_pod("cache", "a", "ReplicaSet", "volumes: [{name: data, emptyDir: {}}]");
       f.change_demo("drainConfig: {deleteEmptyDirData: false}"); }},
    {"PodsTerminating", "default/slow", [](FleetPlugin& f) {
       f.world.behave([](const sim::Launch&, sim::Fate& fate) { fate.stops_after = 1h; });
       f.add_pod("slow", "a", "ReplicaSet", "terminationGracePeriodSeconds: 600"); }},
    {"DrainOverdue", "PodDisruptionBudget default/db", [](FleetPlugin& f) { f.add_guarded_pod("a"); f.set_policy("drain: {timeout: 10s}"); }},
    {"DrainTimeout", "default/db", [](FleetPlugin& f) { f.add_guarded_pod("a"); f.change_demo("drainConfig: {timeout: 10s}"); }},
    {"AwaitingReady", "not Ready", [](FleetPlugin& f) {
       f.world.remove(rollouts, "demo");
       f.hold("a");
       f.operate(10s);
       f.world.kubelets().set_ready("a", false);
       f.operate(1s);
       f.world.remove(sim::node_holds, "repair"); }},
    {"AwaitingDaemonSets", "kube-system/cni", [](FleetPlugin& f) { f.set_policy("release: {waitForDaemonSets: [kube-system/cni]}"); }, 5min},
    {"DaemonSetsNotReady", "kube-system/cni", [](FleetPlugin& f) { f.set_policy("release: {waitForDaemonSets: [kube-system/cni]}"); }, 15min},
    {"AwaitingConditions", "GpuHealthy is missing", [](FleetPlugin& f) { f.set_policy("release: {conditions: [{type: GpuHealthy, status: 'True'}]}"); }, 5min},
    {"ConditionsNotMet", "GpuHealthy is missing", [](FleetPlugin& f) { f.set_policy("release: {conditions: [{type: GpuHealthy, status: 'True'}]}"); }, 15min},
    {"HealthCheckFailing", "the server answers 503", [](FleetPlugin& f) { check_health(f, "Failing", "the server answers 503"); }},
    {"HealthCheckFiring", "returns ALERTS", [](FleetPlugin& f) { check_health(f, "Firing", "ALERTS"); }},
    {"TaintRestored", "runtime-required taint", [](FleetPlugin& f) {
       f.settings.reapply_on_reboot = true;
       f.world.remove(rollouts, "demo");
       f.hold("a");
       f.operate(10s);
       f.world.patch(kube::nodes, "a", "spec: {taints: [{key: skyhook.nvidia.com, value: runtime-required, effect: NoSchedule}]}");
       f.world.remove(sim::node_holds, "repair"); }},
    {"AwaitingWorkloads", "default/web", [](FleetPlugin& f) {
       sim::add_workload(f.world, {.name = "web"});
       f.world.run_for(5s);
       f.world.behave([](const sim::Launch& launch, sim::Fate& fate) { if (launch.pod.ns() == "default") fate.ready_after = 1h; });
       f.set_policy("release: {waitForWorkloads: true}"); }, 5min},
    {"ReleaseCommands", "command 1 of 1 (wait)", [](FleetPlugin& f) { f.set_policy("release: {commands: [{wait: {seconds: 900}}]}"); }, 5min},
    {"ReleaseCommandFailed", "it always fails", [](FleetPlugin& f) { f.set_policy("release: {commands: [{fail: {}}]}"); }, 5min},
    {"Soaking", "soaks until", [](FleetPlugin& f) { f.set_policy("release: {soak: 1h}"); }, 5min},

    {"AwaitingBatch", "(b)", [](FleetPlugin& f) {
       f.make_steps([](sim::Fate& fate) { fate.duration = 1h; });
       f.change_demo("packages: {driver: null}, interruptionBudget: {count: 1}, nodeSelectors: {matchLabels: {kubernetes.io/hostname: b}}");
       f.operate(10s);
       f.change_demo("nodeSelectors: null"); }, 30s, "Wait for them to finish"},
    {"BatchesHalted", "1 is erroring", [](FleetPlugin& f) {
       f.make_steps(fail_step);
       f.change_demo("interruptionBudget: {count: 1}, nodeSelectors: {matchLabels: {kubernetes.io/hostname: b}}");
       f.operate(3min);
       f.change_demo("nodeSelectors: null"); }, 30s, "Mend the nodes"},
    {"BehindSkyhook", "Skyhook/first", [](FleetPlugin& f) {
       f.world.apply(R"({apiVersion: skyhook.nvidia.com/v1alpha1, kind: Skyhook, spec: {priority: 1, packages: {base: {version: "1.0", image: base}}},
                         metadata: {name: first, annotations: {skyhook.nvidia.com/pause: "true"}}})"); }, 30s, "refit disable first"},
    {"TaintNotTolerated", "gpu", [](FleetPlugin& f) { f.world.patch(kube::nodes, "a", "spec: {taints: [{key: gpu, effect: NoSchedule}]}"); }, 30s, "additionalTolerations"},
    {"Paused", "paused", [](FleetPlugin& f) { annotate_demo(f, api.pause()); }, 30s, "refit resume demo"},
    {"Disabled", "disabled", [](FleetPlugin& f) { annotate_demo(f, api.disable()); }, 30s, "refit enable demo"},
    {"Ignored", "ignore=true", [](FleetPlugin& f) { f.world.patch(kube::nodes, "a", "metadata: {labels: {skyhook.nvidia.com/ignore: 'true'}}"); }, 30s, "node unignore a"},
    {"NodeStateMalformed", "nodeState_demo", [](FleetPlugin& f) { f.annotate("a", api.node_state("demo"), "{"); }, 30s, "node reset a --skyhook demo"},
    {"DeploymentPolicyNotFound", "\"slow\" not found", [](FleetPlugin& f) { f.change_demo("deploymentPolicy: slow"); }, 30s, "Create or correct"},
    {"ImagePullFailed", "no such image", [](FleetPlugin& f) { f.set_policy(""); f.make_steps([](sim::Fate& fate) { fate.pull_error = "no such image"; }); }, 5s, "Correct the image"},
    {"StepFailed", "no headers", [](FleetPlugin& f) { f.make_steps(fail_step, "driver-apply"); }, 30s, "package logs driver --skyhook demo --node a"},
    {"Interrupted", "silent since its interrupt", [](FleetPlugin&) {}, 60s, "come back"},
    {"Running", "driver:2.0 interrupt", [](FleetPlugin&) {}, 20s},
    {"Held", "fan", [](FleetPlugin& f) { f.hold("a"); }, 30s, "kubectl delete nodehold repair"},
};
// clang-format on

class WhyNames : public FleetPlugin, public testing::WithParamInterface<std::size_t> {};

TEST_P(WhyNames, TheCauseAndWhatWouldClearIt) {
  const WhyCase& wanted = why_cases[GetParam()];
  change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}");
  wanted.arrange(*this);
  operate(wanted.then);

  const Ran ran = run("why a -o json");
  const json::value answer = yaml(ran.out);
  const auto work = JsonView(answer)["work"].items();
  const auto found =
      std::ranges::find(work, wanted.reason, [](JsonView each) { return each["reason"].text(); });
  ASSERT_TRUE(found != work.end()) << ran.out << ran.err;
  const auto at_gate = model::parse_enum<model::WaitReason>(wanted.reason);
  const std::string remedy(at_gate ? model::remedy(*at_gate) : wanted.remedy);
  EXPECT_THAT((*found)["cause"].string(), HasSubstr(std::string(wanted.cause)));
  EXPECT_THAT((*found)["remedy"].string(), HasSubstr(remedy));
  EXPECT_THAT(run("why a").out, HasSubstr(remedy));
  EXPECT_EQ(link.writes(), 0);
}

INSTANTIATE_TEST_SUITE_P(Each, WhyNames, testing::Range(0UZ, why_cases.size()),
                         [](const auto& each) { return std::string(why_cases[each.param].reason); });

TEST(WhyCases, CoverEveryReasonOfTheGate) {
  for (const auto reason : model::spellings<model::WaitReason>) {
    EXPECT_EQ(std::ranges::count(why_cases, reason, &WhyCase::reason), 1) << reason;
  }
}

TEST_F(FleetPlugin, WhySaysWhoHoldsANodeAndSinceWhen) {
  add_guarded_pod("a");
  set_policy("maxUnavailable: 3, pullImagesFirst: false");
  operate(10min);
  EXPECT_THAT(run("why a").out,
              testing::StartsWith(named("Node a is Ready, cordoned, and held by Skyhook/demo since Thu "
                                        "2026-01-01 00:00 UTC (9m57s ago).\n")));
  EXPECT_EQ(run("why b").out, named("Node b is Ready, and nothing holds it.\n\nSkyhook/demo: done\n"));
}

TEST_F(FleetPlugin, WhyTakesTheOperatorsSettingsFromItsDeployment) {
  world.apply(R"({apiVersion: apps/v1, kind: Deployment,
      metadata: {name: refit, namespace: ops, labels: {app.kubernetes.io/part-of: refit, app.kubernetes.io/component: operator}},
      spec: {template: {spec: {containers: [{env: [{name: RUNTIME_REQUIRED_TAINT, value: "new=yes:NoSchedule"}]}]}}}})");
  world.patch(kube::nodes, "a", "spec: {taints: [{key: new, value: 'yes', effect: NoSchedule}]}");
  EXPECT_THAT(run("why a").out, HasSubstr("TaintNotTolerated"));
  change_demo("runtimeRequired: true");
  const Ran ran = run("why a");
  EXPECT_THAT(ran.out, Not(HasSubstr("TaintNotTolerated")));
  EXPECT_THAT(ran.err, HasSubstr("ops/refit has no ready pod"));
}

TEST_F(FleetPlugin, WhyNamesARefusedWriteOnTheNodeThatItConcerns) {
  change_demo("interruptionBudget: {percent: 100}");
  add_pod("web", "a", "ReplicaSet");
  make_steps([](sim::Fate& fate) { fate.duration = fate.duration.value_or(0s) + 1min; });
  refuse_writes("/nodes/a");
  operate(3min);
  EXPECT_THAT(run("why a").out,
              testing::AllOf(HasSubstr("blocked (WriteRefused)"), HasSubstr("the guard says no")));
  EXPECT_THAT(run("why b").out, Not(HasSubstr("WriteRefused")));
}

TEST_F(FleetPlugin, WhyNamesARefusedUncordon) {
  change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}");
  set_policy("release: {waitForDaemonSets: [default/cni]}");
  operate(5min);
  refuse_writes("/nodes/a");
  set_policy("");
  operate(1min);
  EXPECT_THAT(run("why a").out, HasSubstr("the guard says no"));
}

TEST_F(FleetPlugin, WhyNamesWhatIsRefusedToAnOperation) {
  world.remove(rollouts, "demo");
  world.apply(operation("matchLabels: {kubernetes.io/hostname: a}"));
  refuse_writes("/runtimetasks");
  operate(1min);
  EXPECT_THAT(run("why a").out,
              testing::AllOf(HasSubstr("blocked (WriteRefused)"), HasSubstr("the guard says no")));
  refuse_writes("/nodes/a");
  operate(1min);
  EXPECT_THAT(run("why a").out, Not(HasSubstr("(Running)")));
}

class WhyWithoutTheAgentsImage : public FleetPlugin, public testing::WithParamInterface<bool> {};

TEST_P(WhyWithoutTheAgentsImage, NamesTheImageThatCannotBePulled) {
  settings.agent_image = "example.com/private/agent:9";
  change_demo("nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}");
  set_policy(fmt::format("pullImagesFirst: {}", GetParam()));
  make_steps([](sim::Fate& fate) { fate.pull_error = "no such image"; });
  operate(30s);
  EXPECT_THAT(run("why a").out,
              testing::AllOf(HasSubstr("blocked (ImagePullFailed)"), HasSubstr("cannot pull")));
  operate(5min);
  EXPECT_THAT(run("why a").out, HasSubstr("failed (ImagePullFailed)"));
}

INSTANTIATE_TEST_SUITE_P(BeforeTheCordonOrAfter, WhyWithoutTheAgentsImage, testing::Bool());

TEST_F(FleetPlugin, WhyFailsForAnUnknownNodeOrARefusedRead) {
  EXPECT_THAT(run("why z").err, HasSubstr(R"(node "z" not found)"));
  inject_at("poddisruptionbudgets", sim::Fault::refuse(403));
  const Ran ran = run("why a");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, HasSubstr("poddisruptionbudgets"));
}

TEST_F(FleetPlugin, WhyInJsonEscapesWhatATerminalWouldObey) {
  set_policy(
      R"(blackouts: [{from: '2025-12-01T00:00:00Z', until: '2026-02-01T00:00:00Z', reason: "\x9b2J\x7f"}])");
  operate(30s);
  EXPECT_THAT(run("why a -o json").out, HasSubstr(R"(\u009b2J\u007f)"));
}

TEST_F(FleetPlugin, NodeHoldReturnsOnceTheNodeIsEmptyAndReleaseGivesItBack) {
  world.remove(rollouts, "demo");
  add_pod("web", "a", "ReplicaSet");
  operate(1s);
  const Ran dry = run("node hold a --reason fan --dry-run");
  EXPECT_EQ(dry.code, 0);
  EXPECT_EQ(dry.out, "[dry-run] Would hold node \"a\"\n[dry-run] No changes applied\n");
  EXPECT_EQ(link.writes(), 0);

  EXPECT_EQ(run("node hold a --reason fan").code, 0);
  EXPECT_TRUE(world.node("a").cordoned());
  EXPECT_TRUE(world.pods_on("a").empty());
  EXPECT_THAT(run("node hold a --reason disk").err, HasSubstr(R"(already has a hold, for "fan")"));
  EXPECT_EQ(run("rollout status nodehold/a").code, 0);

  EXPECT_EQ(run("node release a").code, 0);
  operate(5s);
  EXPECT_FALSE(world.node("a").cordoned());
  EXPECT_THAT(run("node hold z --reason fan").err, HasSubstr("not found"));
}

TEST_F(FleetPlugin, NodeHoldSaysWhatItWaitsForAndCanBeMadeUrgent) {
  set_policy("maxUnavailable: 0");
  operate(1s);
  const Ran ran = run("node hold a --reason fan --timeout 5s");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, HasSubstr("maxUnavailable 0"));
  EXPECT_FALSE(world.node("a").cordoned());
  EXPECT_EQ(run("node hold a --reason fan --urgent").code, 0);
  EXPECT_TRUE(world.node("a").cordoned());
}

TEST_F(FleetPlugin, NodeReleaseLeavesAnothersHoldAndNamesIt) {
  hold("a");
  EXPECT_THAT(run("node release a").err, HasSubstr("kubectl delete nodehold repair"));
  EXPECT_EQ(link.writes(), 0);
}

}  // namespace
}  // namespace refit::cli
