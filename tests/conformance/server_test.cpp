#include "server.hpp"

namespace refit::conformance {
namespace {

using kube::config_maps;
using kube::nodes;
using kube::pods;
using sim::node_holds;

constexpr std::string_view hold =
    "{apiVersion: refit.dev/v1alpha1, kind: NodeHold, spec: {nodeName: a, reason: fan}}";
// No kubelet answers for it.
constexpr std::string_view bound_pod = "{spec: {nodeName: nowhere, containers: [{name: app, image: app}]}}";
constexpr std::string_view running = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";

TEST_F(Server, ASecondCreateConflictsAndWhatIsMissingIsNotFound) {
  EXPECT_EQ(read(path(config_maps)).status, 404);
  EXPECT_EQ(merge(path(config_maps), "data: {a: b}").status, 404);
  EXPECT_EQ(ask(kube::remove(path(config_maps), "")).status, 404);
  EXPECT_EQ(make(config_maps, "{}").status, 201);
  const Reply again = make(config_maps, "{}");
  EXPECT_EQ(again.status, 409);
  EXPECT_EQ(again["reason"].text(), "AlreadyExists");
}

TEST_F(Server, AMergePatchAddsRemovesAndReplacesLists) {
  make(config_maps, "{metadata: {finalizers: [a.dev/x, a.dev/y]}, data: {kept: '1', gone: '2'}}");
  const Reply patched =
      merge(path(config_maps), "{metadata: {finalizers: [a.dev/z]}, data: {gone: null, new: '3'}}");
  EXPECT_EQ(patched["data"].value(), yaml("{kept: '1', new: '3'}"));
  EXPECT_EQ(patched["metadata"]["finalizers"].value(), yaml("[a.dev/z]"));
}

TEST_F(Server, APatchThatChangesNothingKeepsTheVersion) {
  const Reply made = make(config_maps, "data: {a: b}");
  EXPECT_EQ(merge(path(config_maps), "data: {a: b}").meta("resourceVersion"), made.meta("resourceVersion"));
}

TEST_F(Server, AStaleVersionFailsAPatchAnUpdateAndADelete) {
  const Reply old = make(config_maps, "data: {a: b}");
  const auto guarded =
      fmt::format("{{metadata: {{resourceVersion: '{}'}}, data: {{a: c}}}}", old.meta("resourceVersion"));
  EXPECT_EQ(merge(path(config_maps), guarded).status, 200);
  EXPECT_EQ(merge(path(config_maps), guarded).status, 409);
  EXPECT_EQ(ask(kube::update(path(config_maps), old.body)).status, 409);
  EXPECT_EQ(
      ask(kube::remove_if_unchanged(path(config_maps), old.meta("uid"), old.meta("resourceVersion"))).status,
      409);
  EXPECT_EQ(read(path(config_maps))["data"]["a"].text(), "c");
}

TEST_F(Server, AnEarlierUidGuardsANamesake) {
  const std::string uid =
      make(pods, "{spec: {containers: [{name: app, image: app}], schedulerName: none}}").meta("uid");
  EXPECT_EQ(ask(kube::remove(path(pods), uid, 0)).status, 200);
  EXPECT_NE(make(pods, bound_pod).meta("uid"), uid);
  EXPECT_EQ(ask(kube::remove(path(pods), uid)).status, 409);
  EXPECT_EQ(ask(kube::evict("default", name, uid)).status, 409);
  EXPECT_EQ(merge(path(pods), fmt::format("metadata: {{uid: {}, labels: {{a: b}}}}", uid)).status, 422);
}

TEST_F(Server, AStrategicPatchMergesConditionsByType) {
  make(nodes, "{}");
  const auto patch = [&](std::string_view conditions) {
    return ask(kube::strategic_patch(path(nodes, "status"),
                                     yaml(fmt::format("status: {{conditions: [{}]}}", conditions))));
  };
  patch("{type: A, status: 'True', reason: Kept}, {type: B, status: 'True'}");
  const Reply patched = patch("{type: A, status: 'False'}, {type: B, $patch: delete}");
  std::string seen;
  for (const JsonView each : patched["status"]["conditions"].array()) {
    if (each["type"].text().size() == 1)
      seen += each["type"].string() + each["status"].string() + each["reason"].string();
  }
  EXPECT_EQ(seen, "AFalseKept");
}

TEST_F(Server, StatusAndSpecAreWrittenApartAndOnlySpecCountsAsAGeneration) {
  make(node_holds, hold);
  const Reply status =
      merge(path(node_holds, "status"), "{spec: {reason: other}, status: {observedGeneration: 1}}");
  EXPECT_EQ(status["spec"]["reason"].text(), "fan");
  EXPECT_EQ(merge(path(node_holds), "metadata: {labels: {a: b}}").meta("generation"), "1");
  const Reply spec = merge(path(node_holds), "{spec: {reason: disk}, status: {observedGeneration: 9}}");
  EXPECT_EQ(spec["status"]["observedGeneration"].integer(), 1);
  EXPECT_EQ(spec.meta("generation"), "2");
}

TEST_F(Server, ASchemaGivesDefaultsAndPrunes) {
  make(node_holds, hold);
  const Reply patched = merge(path(node_holds), "spec: {unknown: 1}");
  EXPECT_EQ(patched["spec"]["mode"].text(), "Drain");
  EXPECT_FALSE(patched["spec"]["unknown"]);
}

TEST_F(Server, AFinalizerKeepsAnObjectUntilItIsTakenOff) {
  const Reply made = make(node_holds, hold);
  merge(path(node_holds), "metadata: {finalizers: [a.dev/x]}");
  EXPECT_EQ(ask(kube::remove(path(node_holds), made.meta("uid"))).status, 200);
  const Reply going = read(path(node_holds));
  EXPECT_NE(going.meta("deletionTimestamp"), "");
  EXPECT_EQ(going.meta("generation"), "2");
  EXPECT_EQ(merge(path(node_holds), "metadata: {finalizers: [a.dev/x, a.dev/y]}").status, 422);
  EXPECT_EQ(merge(path(node_holds), "metadata: {finalizers: null}").status, 200);
  EXPECT_EQ(read(path(node_holds)).status, 404);
}

TEST_F(Server, ADependentGoesWithItsOwner) {
  const std::string uid = make(config_maps, "{}").meta("uid");
  make(pods, fmt::format(
                 R"({{metadata: {{ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: {}, uid: {}}}]}},
                             spec: {{nodeName: nowhere, containers: [{{name: app, image: app}}]}}}})",
                 name, uid));
  ask(kube::remove(path(config_maps), uid));
  wait_until([&] { return !read(path(pods)).meta("deletionTimestamp").empty(); });
}

TEST_F(Server, ABoundPodHasItsGraceWhichCanOnlyBeShortened) {
  const std::string uid = make(pods, bound_pod).meta("uid");
  EXPECT_EQ(ask(kube::remove(path(pods), uid)).meta("deletionGracePeriodSeconds"), "30");
  EXPECT_EQ(ask(kube::remove(path(pods), uid, 60)).meta("deletionGracePeriodSeconds"), "30");
  ask(kube::remove(path(pods), uid, 0));
  EXPECT_EQ(read(path(pods)).status, 404);
}

TEST_F(Server, AFinishedPodGoesAtOnce) {
  const std::string uid = make(pods, bound_pod).meta("uid");
  merge(path(pods, "status"), "status: {phase: Succeeded}");
  ask(kube::remove(path(pods), uid));
  EXPECT_EQ(read(path(pods)).status, 404);
}

class Eviction : public Server {
 protected:
  Eviction() { uid_ = make(pods, bound_pod).meta("uid"); }

  void protect(std::string_view suffix, int min_available) {
    const auto budget = fmt::format("{}{}", name, suffix);
    make(kube::disruption_budgets, fmt::format("{{metadata: {{name: {}}}, spec: {{minAvailable: {}, "
                                               "selector: {{matchLabels: {{conformance: {}}}}}}}}}",
                                               budget, min_available, name));
    wait_until([&] {
      return read(kube::disruption_budgets.path("default", budget))["status"]["expectedPods"].integer() == 1;
    });
  }
  void start_pod() { merge(path(pods, "status"), running); }
  Reply evict() { return ask(kube::evict("default", name, uid_, 7)); }

 private:
  std::string uid_;
};

TEST_F(Eviction, ABudgetRefusesWithItsCauseAndThenAllows) {
  start_pod();
  protect("", 1);
  const Reply refused = evict();
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(JsonView(refused["details"]["causes"].array().at(0))["reason"].text(), "DisruptionBudget");
  merge(path(kube::disruption_budgets), "spec: {minAvailable: 0}");
  wait_until(
      [&] { return read(path(kube::disruption_budgets))["status"]["disruptionsAllowed"].integer() == 1; });
  EXPECT_EQ(evict().status, 201);
  EXPECT_EQ(read(path(pods)).meta("deletionGracePeriodSeconds"), "7");
  EXPECT_EQ(evict().status, 201);
}

TEST_F(Eviction, APendingPodIsNotProtected) {
  protect("", 1);
  EXPECT_EQ(evict().status, 201);
}

TEST_F(Eviction, TwoBudgetsForOnePodAreAServerError) {
  start_pod();
  protect("-a", 0);
  protect("-b", 0);
  EXPECT_EQ(evict().status, 500);
}

TEST_F(Server, AWatchReplaysFromItsVersionAndShowsLeavingASelectorAsADeletion) {
  const Reply made = make(config_maps, "data: {step: '0'}");
  merge(path(config_maps), "data: {step: '1'}");
  watch(config_maps, made.meta("resourceVersion"));
  const Reply left =
      merge(path(config_maps), "{metadata: {labels: {conformance: other}}, data: {step: '2'}}");
  merge(path(config_maps), fmt::format("metadata: {{labels: {{conformance: {}}}}}", name));
  ask(kube::remove(path(config_maps), made.meta("uid")));
  const auto heard = events(4);
  std::string story;
  for (const Reply& each : heard)
    story += each["type"].string() + each["object"]["data"]["step"].string() + " ";
  EXPECT_EQ(story, "MODIFIED1 DELETED1 ADDED2 DELETED2 ");
  EXPECT_EQ(heard.at(1)["object"]["metadata"]["resourceVersion"].text(), left.meta("resourceVersion"));
}

TEST_F(Server, PagesOfAListAreOneSnapshotInOrderOfName) {
  const auto add = [&](std::string_view suffix) {
    make(config_maps, fmt::format("metadata: {{name: {}{}}}", name, suffix));
  };
  for (const auto* suffix : {"d", "a", "b"}) add(suffix);
  const auto query =
      fmt::format("{}?labelSelector=conformance%3D{}&limit=2", config_maps.collection_path("default"), name);
  const Reply first = read(query);
  add("c");
  const Reply second = read(query + "&continue=" + kube::url_escape(first.meta("continue")));
  std::string order;
  for (const Reply* page : {&first, &second}) {
    for (const JsonView each : (*page)["items"].array()) order += each["metadata"]["name"].text().back();
  }
  EXPECT_EQ(order, "abd");
  EXPECT_EQ(second.meta("resourceVersion"), first.meta("resourceVersion"));
}

}  // namespace
}  // namespace refit::conformance
