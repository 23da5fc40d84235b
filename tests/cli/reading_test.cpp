#include "fixtures.hpp"
#include "kinds/packages/api/package_record.hpp"
#include "model/hold.hpp"
#include "model/package_pod.hpp"
#include "plugin_fixture.hpp"

namespace refit::cli {
namespace {

class Rollout : public Plugin {
 protected:
  Rollout() {
    add_node("a", {"driver 2.0 post-interrupt complete", "tuning 1.0 config complete"});
    add_node("b", {"driver 2.0 config complete", "tuning 1.0 config complete"});
    add_node("c", {"tuning 1.0 apply erroring 3"});
    sim::add_node(world, "idle", {.labels = {{"idle", "true"}}});
    world.patch(rollouts, "demo",
                "spec: {nodeSelectors: {matchExpressions: [{key: idle, operator: DoesNotExist}]}}");
  }

  std::string nodes_matching(std::string_view patterns) {
    const json::value result = yaml(run(fmt::format("node status -o json {}", patterns)).out);
    std::string names;
    for (const JsonView row : result.as_array()) names += row["nodeName"].text();
    return names;
  }
};

TEST_F(Rollout, NodeListCountsAPackageOnlyAfterItsInterrupt) {
  EXPECT_EQ(run("node list --skyhook demo").out, R"(Skyhook: demo

Summary: 3 nodes (1 complete, 1 erroring, 1 in progress)

NODE  STATUS       PACKAGES
----  ------       --------
a     complete     2/2
b     in_progress  1/2
c     ERRORING     0/2
)");
  EXPECT_THAT(run("node list --skyhook demo -o wide").out, HasSubstr("c     erroring     0/2       3\n"));
  EXPECT_EQ(yaml(run("node list --skyhook demo -o yaml").out),
            yaml(run("node list --skyhook demo -o json").out));
}

TEST_F(Rollout, NodeStatusSaysBelowTheTableWhyANodeFailsOrWaits) {
  annotate(
      "c", model::own::package_record("demo"),
      packages::PackageRecord{.reason = "StepFailed", .message = "step apply.sh exited 3\nno \x1b[2Jdisk\n"}
          .text());
  sim::add_node(world, "d", {.unschedulable = true});
  annotate("d", model::own::hold,
           model::Hold{.holders =
                           {
                               {.id = {"Skyhook", "demo", "uid"}},
                           },
                       .waiting = model::Wait{model::WaitReason::PodDisruptionBudget,
                                              "default/web-1 is held by PodDisruptionBudget web"}}
               .text());

  EXPECT_EQ(run("node status").out, R"(NODE  SKYHOOK  STATUS       PACKAGES  CORDONED  RUNTIME-REQUIRED-CORDON
----  -------  ------       --------  --------  -----------------------
a     demo     complete     2/2       false     false
b     demo     in_progress  1/2       false     false
c     demo     erroring     0/2       false     false
d     demo     unknown      0/2       true      false

Skyhook demo on c:
  step apply.sh exited 3
  no \x1b[2Jdisk

Skyhook demo on d:
  default/web-1 is held by PodDisruptionBudget web
)");
  EXPECT_THAT(run("node status d -o json").out, HasSubstr(R"("message": "default/web-1 is held)"));
}

TEST_F(Rollout, NodeStatusListsPackagesThatHaveNotStarted) {
  EXPECT_EQ(yaml(run("node status c -o json").out), yaml(R"(
- {nodeName: c, skyhookName: demo, status: erroring, packagesComplete: 0, packagesTotal: 2, cordoned: false,
   runtimeRequiredCordon: false, packages: [
     {name: driver, version: "2.0", stage: "", state: unknown, restarts: 0, image: example.com/driver,
      installedVersion: none, wantedVersion: "2.0"},
     {name: tuning, version: "1.0", stage: apply, state: erroring, restarts: 3, image: example.com/tuning,
      installedVersion: unknown, wantedVersion: "1.0"}]})"));
  EXPECT_THAT(run("node status c -o wide").out,
              HasSubstr("c     demo     driver   none       2.0     -      unknown"));
}

TEST_F(Rollout, InMidUpgradeTheInstalledAndTheWantedVersionAreBothNamed) {
  add_node("d", {"tuning 0.9 config complete"});
  add_node("e", {"tuning 0.9 config complete", "tuning 1.0 upgrade in_progress"});
  const std::string table = run("node status a d e -o wide").out;
  for (const char* row : {"PACKAGE +INSTALLED +WANTED", "a +demo +tuning +1.0 +1.0",
                          "d +demo +tuning +0.9 +1.0", "e +demo +tuning +unknown +1.0"})
    EXPECT_THAT(table, testing::ContainsRegex(row));
  for (const char* line :
       {"node status d -o json", "package status tuning --skyhook demo --node d -o json"}) {
    EXPECT_THAT(run(line).out, testing::AllOf(HasSubstr(R"("installedVersion": "0.9")"),
                                              HasSubstr(R"("wantedVersion": "1.0")")));
  }
}

TEST_F(Rollout, APackageUninstalledOnRequestIsNotCounted) {
  world.patch(rollouts, "demo", "spec: {packages: {driver: {uninstall: {enabled: true, apply: true}}}}");
  add_node("d", {"tuning 1.0 config complete"});
  const std::string table = run("node list --skyhook demo").out;
  EXPECT_THAT(table, HasSubstr("a     in_progress  1/2"));
  EXPECT_THAT(table, HasSubstr("d     complete     1/1"));
}

TEST_F(Rollout, APatternIsANameOrElseMatchesWholeNames) {
  add_node("x.y", {});
  add_node("x-y", {});
  EXPECT_EQ(nodes_matching("x.y"), "x.y");
  EXPECT_EQ(nodes_matching("x.+"), "x-yx.y");
  EXPECT_EQ(nodes_matching("c [ab] a"), "abc");
  EXPECT_EQ(run("node status x").out, "No nodes matched the specified patterns\n");
  EXPECT_THAT(run("node status (").err, HasSubstr(R"(invalid node pattern "(")"));
}

TEST_F(Rollout, AnEmptyResultIsStillADocument) {
  const Ran ran = run("node status idle -o json");
  EXPECT_EQ(ran.out, "[]\n");
  EXPECT_EQ(ran.err, "No Skyhook activity found on specified nodes\n");
  EXPECT_EQ(run("node list --skyhook other -o json").out,
            "{\n  \"skyhookName\": \"other\",\n  \"nodes\": []\n}\n");
}

TEST_F(Rollout, MalformedStateOrAMissingSkyhookIsAWarning) {
  annotate("a", api.node_state("demo"), "{broken");
  world.remove(rollouts, "demo");
  const Ran ran = run("node list --skyhook demo");
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.out, HasSubstr("a     unknown   0/0\nb     complete  2/2"));
  EXPECT_THAT(ran.err,
              testing::AllOf(HasSubstr("node a: annotation"), HasSubstr(R"(Skyhook "demo" not found)")));
}

TEST_F(Rollout, AFailedReadIsAnErrorAndNotAnEmptyFleet) {
  inject_at("/nodes", sim::Fault::refuse(403));
  const Ran ran = run("node status");
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.out, "");
}

TEST_F(Rollout, PackageStatusShowsEveryVersionOnTheChosenNodes) {
  add_node("d", {"tuning 0.9 config complete", "tuning 1.0 upgrade in_progress"});
  EXPECT_EQ(run("package status tuning --skyhook demo --node c --node d").out, R"(Skyhook: demo
Packages: driver:2.0, tuning:1.0

NODE  PACKAGE  VERSION  STAGE    STATE        INSTALLED  WANTED
----  -------  -------  -----    -----        ---------  ------
c     tuning   1.0      apply    erroring     unknown    1.0
d     tuning   0.9      config   complete     unknown    1.0
d     tuning   1.0      upgrade  in_progress  unknown    1.0
)");
  EXPECT_EQ(run("package status tuning --skyhook other").code, 1);
}

class Logs : public Plugin {
 protected:
  Logs() {
    world.behave([](const sim::Launch& launch, sim::Fate& fate) {
      if (launch.name() == "tuning-apply") fate.exit_code = 3;
      if (launch.name() == "driver-init") fate.pull_error = "no such image";
    });
    sim::add_node(world, "a");
    for (const char* package : {"tuning", "tuning-extra", "driver"}) add_pod(package);
    world.settle();
  }

  void add_pod(const std::string& package) {
    world.apply(fmt::format(R"({{apiVersion: v1, kind: Pod,
      metadata: {{name: {0}, namespace: skyhook, labels: {{{1}: demo}}, annotations: {{{2}: '{3}'}}}},
      spec: {{nodeName: a, restartPolicy: OnFailure, containers: [{{name: pause, image: i}}], initContainers:
        [{{name: {0}-init, image: i}}, {{name: {0}-apply, image: i}}, {{name: {0}-applycheck, image: i}}]}}}})",
                            package, api.owner_name(), api.package(),
                            model::StageLabel{package, "1.0", "demo"}.text()));
  }
};

TEST_F(Logs, ShowTheLastRunOfACrashingStepWithoutItsControlCharacters) {
  inject_at("/log?", {.answer = kube::Response{200, "one\n\x1b[2Jtwo"}});
  EXPECT_EQ(run("package logs tuning --skyhook demo --node a --tail 5").out,
            "==> Pod: tuning, Container: tuning-apply [CrashLoopBackOff], Node: a <==\none\n\\x1b[2Jtwo\n");
  EXPECT_EQ(world.requests().back().request.path,
            "/api/v1/namespaces/skyhook/pods/tuning/log?container=tuning-apply&tailLines=5");
}

TEST_F(Logs, FollowEveryContainerThatDidWork) {
  inject_at("/log?", {.answer = kube::Response{200, "done\n"}});
  const std::string out = run("package logs tuning-extra --skyhook demo -f --tail -1").out;
  EXPECT_THAT(out, HasSubstr("tuning-extra-apply [Completed], Node: a <==\ndone\n"));
  EXPECT_THAT(out, HasSubstr("tuning-extra-applycheck [Completed], Node: a <==\ndone\n"));
  EXPECT_THAT(out, Not(HasSubstr("-init")));
}

TEST_F(Logs, SayWhyThereAreNone) {
  EXPECT_THAT(run("package logs driver --skyhook demo").out,
              HasSubstr("(no logs available: ImagePullBackOff - "));
  EXPECT_EQ(run("package logs tuning --skyhook demo --stage config").out,
            "No pods matched the specified filters\n");
  EXPECT_EQ(run("package logs tuning --skyhook demo -n x").out,
            "No pods found for skyhook \"demo\" in namespace \"x\"\n");
}

TEST_F(Logs, AFailedReadFailsTheCommandUnlessThePodHasGoneOrItsKubeletIsOutOfReach) {
  for (const auto& [status, code] : {std::pair(403, 1), std::pair(500, 0), std::pair(404, 0)}) {
    inject_at("/log?", sim::Fault::refuse(status));
    const Ran ran = run("package logs tuning --skyhook demo");
    EXPECT_EQ(ran.code, code);
    EXPECT_THAT(ran.err, HasSubstr("Error getting logs for tuning/tuning-apply"));
  }
}

}  // namespace
}  // namespace refit::cli
