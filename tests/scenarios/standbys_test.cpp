#include <ranges>

#include "base/text.hpp"
#include "fixtures.hpp"
#include "kinds/standbys/claim_queue.hpp"
#include "model/attachment.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

// The disk db, which allows three attachments, under a pod on a. Of the nodes, b is in a's zone.
class Standbys : public Scenario {
 protected:
  Standbys() {
    settings.standby_volumes = true;
    restart();
    world.add_storage([this](const sim::Object& attachment) {
      const auto node = attachment["spec"]["nodeName"].string();
      calls += fmt::format("{}{} ", attachment.terminating() ? '-' : '+', node);
      return answers.contains(node) ? answers[node] : sim::DriverAnswer();
    });
    for (const auto& [name, zone] : {std::pair("a", "1"), {"b", "1"}, {"c", "2"}, {"d", "3"}}) {
      nodes(name, {.labels = {{"topology.kubernetes.io/zone", zone}}});
      sim::add_disk_driver(world, name, 4);
    }
    sim::add_disk(world, "db", {{"refit.dev/max-attachments", "3"}});
    workload({.name = "db", .pod_spec = mapping(mounting("db")).as_object()});
    world.run_for(10s);
    calls.clear();
  }

  static std::string mounting(Text claims) {
    std::string volumes;
    for (const auto claim : split(claims, ' '))
      volumes += fmt::format("{{name: {0}, persistentVolumeClaim: {{claimName: {0}}}}}, ", claim);
    return fmt::format("volumes: [{}]", volumes);
  }

  void keep(Text spec = "when: Always", Text name = "db") {
    create(sim::standby_volumes, "StandbyVolume", name,
           mapping(fmt::format("claimSelector: {{}}, {}", spec)));
    world.run_for(20s);
  }

  // The nodes with the steering label, and those with an attachment of Refit's.
  [[nodiscard]] std::string labelled(Text disk = "db") const {
    std::string names;
    for (const auto& node : world.list(kube::nodes))
      names += node.labels().contains(model::own::steering_label(disk)) ? node.key() : "";
    return names;
  }
  [[nodiscard]] std::string standbys(Text disk = "db") const {
    std::string names;
    for (const auto& node : world.list(kube::nodes))
      names += attachment(node.key(), disk).labels().empty() ? "" : node.key();
    return names;
  }
  [[nodiscard]] sim::Object attachment(Text node, Text disk = "db") const {
    return world.get(kube::attachments, model::attachment_name(disk, "disks", node));
  }
  [[nodiscard]] sim::Object claim() const { return world.get(kube::claims, "default/db"); }
  [[nodiscard]] std::string told(Text key = "default/db") const {
    return condition(sim::standby_volumes, key, "Ready");
  }

  void expect_nothing_left() {
    world.run_for(3min);
    EXPECT_EQ(standbys(), "");
    EXPECT_THAT(claim().metadata()["finalizers"].array(), testing::IsEmpty());
    EXPECT_THAT(claim().metadata()["annotations"].object(), testing::IsEmpty());
  }

  std::string calls;  // "+NODE " for an attach and "-NODE " for a detach.
  std::map<std::string, sim::DriverAnswer> answers;
};

TEST_F(Standbys, AreDealtOverOtherZonesFirstAndCappedByTheDisksMaximum) {
  keep("when: Always, replicas: 5");
  EXPECT_EQ(calls, "+c +d ");
  EXPECT_EQ(labelled(), "acd");
  EXPECT_THAT(told(), StartsWith("True Ready"));
  EXPECT_EQ(claim().metadata()["finalizers"].strings(), std::vector<std::string>{"refit.dev/standby"});
  EXPECT_EQ(world.get(sim::standby_volumes, "default/db")["status"]["volumes"].value(),
            mapping(R"(all: [{claim: db, primaryNode: a, reason: Ready, message: its standbys are attached,
                standbys: [{node: c, state: Ready}, {node: d, state: Ready}]}])")
                .at("all"));
}

TEST_F(Standbys, CopyAFilesystemVolumeAndNameABlockOne) {
  world.patch(kube::volumes, "db",
              "{metadata: {annotations: {refit.dev/standby-access-mode: ReadWriteMany}}, spec: "
              "{mountOptions: [noatime]}}");
  keep();
  EXPECT_EQ(attachment("c")["spec"].value(),
            mapping(R"(attacher: disks, nodeName: c, source: {inlineVolumeSpec: {
      csi: {driver: disks, volumeHandle: db}, accessModes: [ReadWriteMany], mountOptions: [noatime]}})"));
  EXPECT_FALSE(attachment("c").metadata()["ownerReferences"]);
  world.patch(kube::volumes, "db", "spec: {volumeMode: Block}");
  keep("when: Always, replicas: 2");
  EXPECT_EQ(attachment("d")["spec"]["source"].value(), mapping("persistentVolumeName: db"));
}

TEST_F(Standbys, NeedTheAdminsWordInAFormThatCanBeRead) {
  keep("when: BeforeDrain");
  for (const auto& [value, problem] : {std::pair("null", "a cluster admin must first set"),
                                       {"'1'", R"(is "1", and must be a number)"},
                                       {"'3 '", R"(is "3 ", and must be a number)"}}) {
    world.patch(kube::volumes, "db",
                fmt::format("metadata: {{annotations: {{refit.dev/max-attachments: {}}}}}", value));
    keep();
    EXPECT_THAT(told(), testing::AllOf(StartsWith("False NotShareable: claim db: "), HasSubstr(problem)));
  }
  EXPECT_EQ(calls + labelled(), "");
}

TEST_F(Standbys, OfOnePodShareANode) {
  for (const char* disk : {"data", "log"}) sim::add_disk(world, disk, {{"refit.dev/max-attachments", "2"}});
  pod("both", "a", "", mounting("data log"));
  keep();
  EXPECT_EQ(standbys("data").size(), 1U);
  EXPECT_EQ(standbys("data"), standbys("log"));
}

TEST_F(Standbys, NeverTakeALastSlotOrANodeThatThePodCouldNotUse) {
  sim::add_disk_driver(world, "b", 1);
  patch_node("c", "spec: {taints: [{key: reserved, effect: NoSchedule}]}");
  world.remove(kube::csi_nodes, "d");
  keep();
  for (const char* part :
       {"False NoEligibleNode", "1 has no slot to spare", "taint reserved", "1 lacks the driver disks"})
    EXPECT_THAT(told(), HasSubstr(part));
  sim::add_disk_driver(world, "b", 2);
  world.run_for(20s);
  EXPECT_EQ(standbys(), "b");
}

TEST_F(Standbys, ADrainWaitsForOneAndTheRestGoWhenTheMoveIsOver) {
  keep("replicas: 2");
  EXPECT_THAT(told(), StartsWith("True AwaitingDrain"));
  answers["c"].takes = answers["d"].takes = 50s;
  world.place_pods([](const auto&, const auto&) { return "c"; });
  node_hold("repair", "nodeName: a");
  world.run_for(45s);
  EXPECT_THAT(condition(sim::node_holds, "repair", "Ready"),
              HasSubstr("AwaitingStandby: the drain waits for claim default/db"));
  EXPECT_EQ(story("a"), "cordon");
  run_to("a", "evict:db");
  EXPECT_THAT(labelled(), HasSubstr("c"));
  world.run_for(3min);
  EXPECT_EQ(calls, "+c +d -a -d ");
  EXPECT_EQ(labelled(), "c");
}

TEST_F(Standbys, NeverHoldADrainUpForLongerThanItsTimeoutsAllow) {
  keep("prepareTimeoutSeconds: 600");
  answers["c"].takes = 24h;
  policy("drain: {timeout: 4m, onTimeout: GiveUp}");
  rebooting("drainConfig: {timeout: 30s}, nodeSelectors: {matchLabels: {kubernetes.io/hostname: a}}");
  world.run_for(110s);
  EXPECT_EQ(story("a"), "cordon");
  world.run_for(10min);
  EXPECT_EQ(story("a"), "evict:db demo:apply demo:config demo:interrupt reboot demo:post-interrupt uncordon");
}

TEST_F(Standbys, ADrainDoesNotWaitForOneThatCannotCome) {
  for (const char* node : {"b", "c", "d"}) world.remove(kube::csi_nodes, node);
  keep("");
  node_hold("repair", "nodeName: a");
  world.run_for(2s);
  EXPECT_EQ(story("a"), "cordon evict:db");
}

TEST_F(Standbys, LoseTheirLabelHalfAMinuteBeforeTheyGoAndStayForAPodThatArrives) {
  keep("when: Always, replicas: 2");
  world.remove(sim::standby_volumes, "default/db");
  world.run_for(24s);
  EXPECT_EQ(labelled(), "");
  pod("guest", "d", "", mounting("db"));
  EXPECT_EQ(calls, "+c +d ");
  world.run_for(5min);
  EXPECT_EQ(calls, "+c +d -c ");
  EXPECT_EQ(standbys(), "d");
  world.remove(kube::pods, "default/guest");
  expect_nothing_left();
}

TEST_F(Standbys, AreNotDeletedUnderAPodThatTheWatchHasYetToShow) {
  keep();
  connection->lag_watches(
      [](const sim::Change& change) { return change.kind->is(kube::pods) ? 10min : 0min; });
  world.remove(sim::standby_volumes, "default/db");
  pod("guest", "c", "", mounting("db"));
  world.run_for(5min);
  EXPECT_EQ(calls, "+c ");
}

TEST_F(Standbys, AreNotDeletedWhileTheNodeListsTheVolume) {
  keep();
  world.patch(kube::nodes, "c", "status: {volumesInUse: [kubernetes.io/csi/disks^db]}", sim::Part::Status);
  world.remove(sim::standby_volumes, "default/db");
  world.run_for(5min);
  EXPECT_EQ(standbys(), "c");
  world.patch(kube::nodes, "c", "status: {volumesInUse: null}", sim::Part::Status);
  expect_nothing_left();
}

TEST_F(Standbys, AreNotDeletedOnAReadThatTookTooLong) {
  keep();
  world.remove(sim::standby_volumes, "default/db");
  connection->set_latency(1500ms);
  world.run_for(3min);
  EXPECT_EQ(standbys(), "c");
  connection->set_latency(2ms);
  world.run_for(5min);
  expect_nothing_left();
}

TEST_F(Standbys, MakeWayAtOnceForAPodThatNeedsTheSlot) {
  sim::add_disk_driver(world, "c", 2);
  keep();
  for (const char* disk : {"one", "two"}) sim::add_disk(world, disk, {});
  pod("greedy", "c", "", mounting("one two"));
  EXPECT_THAT(calls, HasSubstr("-c "));
}

TEST_F(Standbys, AllGoAtOnceIfAPrimaryCannotBeAttached) {
  keep();
  world.patch(kube::volumes, "db", "spec: {accessModes: [ReadWriteMany]}");
  answers["b"] = {.takes = 1s, .error = "attached elsewhere"};
  world.remove(kube::replica_sets, "default/db");
  world.run_for(10s);
  pod("guest", "b", "", mounting("db"));
  EXPECT_EQ(calls, "+c -a +b -c ");
}

TEST_F(Standbys, LeaveAHeldNodeAndOneThatHasBeenUnfitForAMinute) {
  keep();
  world.cordon("c");
  world.run_for(50s);
  world.uncordon("c");
  world.run_for(2min);
  EXPECT_EQ(standbys(), "c");
  world.cordon("c");
  world.run_for(2min);
  EXPECT_EQ(standbys(), "d");
  node_hold("repair", "nodeName: d");
  world.run_for(45s);
  EXPECT_EQ(standbys(), "b");
}

TEST_F(Standbys, TryThreeNodesAndThenOneEveryFiveMinutes) {
  nodes("e");
  sim::add_disk_driver(world, "e", 4);
  std::string tried;
  world.observe([&](const sim::Change& change) {
    if (change.kind->is(kube::attachments) && !change.before)
      tried += change.after["spec"]["nodeName"].text();
    if (change.kind->is(kube::attachments))
      answers[change.object()["spec"]["nodeName"].string()].error = change.object().terminating() ? "" : "no";
  });
  keep();
  world.run_for(10min);
  EXPECT_EQ(tried.size(), 3U);
  EXPECT_THAT(told(), StartsWith("False AttachFailed: claim db: 3 of the nodes failed to attach it"));
  world.run_for(2min);
  EXPECT_EQ(std::set(tried.begin(), tried.end()).size(), 4U);
}

TEST_F(Standbys, AStuckDetachIsReportedAndCountsAgainstTheMaximum) {
  world.patch(kube::volumes, "db", "metadata: {annotations: {refit.dev/max-attachments: '2'}}");
  keep();
  answers["c"].error = "device is busy";
  node_hold("repair", "nodeName: c");
  world.run_for(10min);
  EXPECT_EQ(standbys(), "c");
  EXPECT_THAT(told(), testing::AllOf(StartsWith("False DetachStuck"), HasSubstr("device is busy")));
  answers.clear();
  world.run_for(1min);
  EXPECT_EQ(standbys(), "d");
}

TEST_F(Standbys, OutliveTheLastPodForTheIdleTimeWhichAReturningPodCancels) {
  keep("when: Always, idleSeconds: 100");
  for (const int replicas : {0, 1, 0}) {
    world.patch(kube::replica_sets, "default/db", fmt::format("spec: {{replicas: {}}}", replicas));
    world.run_for(90s);
    EXPECT_THAT(labelled(), HasSubstr("c"));
  }
  expect_nothing_left();
}

TEST_F(Standbys, GoWithAResizeAndBeforeTheirClaim) {
  keep();
  world.patch(kube::claims, "default/db", "spec: {resources: {requests: {storage: 2Gi}}}");
  expect_nothing_left();
  world.patch(kube::claims, "default/db", "status: {capacity: {storage: 2Gi}}", sim::Part::Status);
  world.run_for(20s);
  world.remove(kube::claims, "default/db");
  EXPECT_EQ(standbys(), "c");
  ASSERT_TRUE(world.run_until([&] { return !claim(); }));
  EXPECT_EQ(standbys() + labelled(), "");
}

TEST_F(Standbys, NoOtherNodeIsTriedWhileAnUnansweredCreationCouldArrive) {
  world.patch(kube::volumes, "db", "metadata: {annotations: {refit.dev/max-attachments: '2'}}");
  connection->inject([](const kube::Request& request) {
    return request.method == kube::Method::Post && request.path.ends_with("attachments")
               ? sim::Fault::refuse(500)
               : sim::Fault();
  });
  keep();
  world.cordon("c");
  restart();
  world.run_for(90s);
  EXPECT_THAT(told(), HasSubstr("a request to attach it to node c may still arrive"));
  world.run_for(40s);
  EXPECT_EQ(calls, "+d ");
}

TEST_F(Standbys, TheOlderOfTwoStandbyVolumesHasTheClaim) {
  keep("when: Always", "older");
  keep("when: Always, replicas: 2", "newer");
  EXPECT_EQ(standbys(), "c");
  EXPECT_THAT(told("default/newer"), StartsWith("False NoClaims"));
}

TEST_F(Standbys, AllGoForAnUninstallAndStayAwayForAWhileAfterItsRequestHas) {
  keep();
  world.apply(
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: refit-release-standbys, namespace: skyhook}}");
  expect_nothing_left();
  world.remove(kube::config_maps, "skyhook/refit-release-standbys");
  world.run_for(1min);
  EXPECT_EQ(standbys() + labelled(), "");
  world.run_for(2min);
  EXPECT_EQ(labelled(), "ac");
}

TEST_F(Standbys, WithTheFeatureOffNothingOfThemIsReadOrWritten) {
  settings.standby_volumes = false;
  restart();
  const auto earlier = std::ssize(world.requests());
  keep();
  node_hold("repair", "nodeName: a");
  run_to("a", "evict:db");
  for (const auto& each : world.requests() | std::views::drop(earlier))
    EXPECT_FALSE(each.request.path.contains("attachments") || each.request.path.contains("standby"))
        << each.request.path;
}

TEST(StandbyRetries, WaitLongerEachTimeUntilOneSucceeds) {
  standbys::Retry retry;
  for (const Duration least : {1s, 5s, 25s, 125s, 300s, 300s}) {
    retry.note(fail(ErrorKind::Unavailable, "away"), "salt", Instant());
    EXPECT_GE(retry.due() - Instant(), least);
    EXPECT_LE(retry.due() - Instant(), least * 6 / 5);
  }
  EXPECT_EQ(retry.error(), "away");
  retry.note({}, "salt", Instant());
  EXPECT_EQ(retry.due(), Instant());
}

TEST(ClaimQueue, HasEachOnceByDrainThenNeedThenAge) {
  standbys::ClaimQueue queue;
  for (const char* claim : {"old", "new", "old"}) queue.put(claim, {.missing = 1});
  queue.put("needy", {.missing = 2});
  queue.put("drained", {.delays_pods = true});
  std::string order;
  while (!queue.empty()) order += queue.take() + " ";
  EXPECT_EQ(order, "drained needy old new ");
}

}  // namespace
}  // namespace refit::scenarios
