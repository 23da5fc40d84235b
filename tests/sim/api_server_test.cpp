#include <gmock/gmock.h>

#include "client.hpp"
#include "fixtures.hpp"

namespace refit::sim {
namespace {

using testing::HasSubstr;

constexpr kube::Resource widgets{"example.com", "v1", "widgets"};

class Api : public WithClient {
 protected:
  void add_widget() {
    world.apply(R"(
kind: CustomResourceDefinition
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        properties:
          spec: {properties: {size: {default: 3}, colour: {}}}
          status: {x-kubernetes-preserve-unknown-fields: true}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, finalizers: [a/b]}, spec: {colour: red, odd: 1}})");
  }

  Reply evict(const Object& pod) { return call(kube::evict(pod.ns(), pod.name(), pod.uid())); }
};

TEST_F(Api, RefusesAPatchFromAnOldVersion) {
  sim::add_node(world, "a");
  json::value patch = yaml("spec: {unschedulable: true}");
  object_at(patch.get_object(), {"metadata"})["resourceVersion"] = world.node("a").version();
  ASSERT_EQ(label("a", "{k: v}").status, 200);

  EXPECT_EQ(call(kube::merge_patch(kube::nodes.path("", "a"), patch)).body["reason"].text(), "Conflict");
  EXPECT_FALSE(world.node("a").cordoned());
}

TEST_F(Api, KeepsTheVersionWhenAWriteChangesNothing) {
  sim::add_node(world, "a", {.labels = {{"k", "v"}}});
  const Object before = world.node("a");
  EXPECT_EQ(label("a", "{k: v}").body.view().value(), before.view().value());
}

TEST_F(Api, NodeStatusTakesLabelsAndMergesConditionsButIgnoresSpec) {
  sim::add_node(world, "a");
  const auto path = kube::nodes.path("", "a", "status");
  const Reply added = call(kube::strategic_patch(path, yaml(R"(
metadata: {labels: {k: v}}
spec: {unschedulable: true}
status: {conditions: [{type: Drained, status: "True"}]})")));
  EXPECT_EQ(added.body.label("k"), "v");
  EXPECT_FALSE(added.body.cordoned());
  EXPECT_TRUE(added.body.condition("Drained"));

  const Reply removed =
      call(kube::strategic_patch(path, yaml("status: {conditions: [{type: Drained, $patch: delete}]}")));
  EXPECT_FALSE(removed.body.condition("Drained"));
  EXPECT_TRUE(removed.body.ready());
}

TEST_F(Api, CustomKindsFollowTheirSchemaAndCountGenerationsOfTheSpec) {
  add_widget();
  EXPECT_EQ(world.get(widgets, "w")["spec"].value(), yaml("{colour: red, size: 3}"));

  world.patch(widgets, "w", "{metadata: {labels: {k: v}}, status: {ignored: 1}}");
  world.patch(widgets, "w", "{spec: {size: 9}, status: {seen: 1}}", Part::Status);
  EXPECT_EQ(world.get(widgets, "w")["status"].value(), yaml("{seen: 1}"));
  EXPECT_EQ(world.get(widgets, "w").metadata()["generation"].integer(), 1);

  world.patch(widgets, "w", "spec: {size: 9}");
  EXPECT_EQ(world.get(widgets, "w").metadata()["generation"].integer(), 2);
  EXPECT_EQ(call(kube::strategic_patch(widgets.path("", "w"), json::object())).status, 415);
}

TEST_F(Api, AUidGuardsACustomResourceButNotItsStatus) {
  add_widget();
  const json::value patch = yaml("{metadata: {uid: another}, status: {seen: 1}}");
  EXPECT_EQ(call(kube::merge_patch(widgets.path("", "w"), patch)).status, 422);
  EXPECT_EQ(call(kube::merge_patch(widgets.path("", "w", "status"), patch)).status, 200);
}

TEST_F(Api, AFinalizerHoldsAnObjectAndItsDependents) {
  add_widget();
  world.apply(fmt::format(
      "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c, ownerReferences: [{{uid: {}}}]}}}}",
      world.get(widgets, "w").uid()));
  world.remove(widgets, "w");
  world.settle();
  EXPECT_TRUE(world.get(widgets, "w").terminating());
  EXPECT_TRUE(world.get(kube::config_maps, "default/c"));
  EXPECT_EQ(call(kube::merge_patch(widgets.path("", "w"), yaml("metadata: {finalizers: [c/d]}"))).status,
            422);

  world.patch(widgets, "w", "metadata: {finalizers: []}");
  world.settle();
  EXPECT_FALSE(world.get(widgets, "w"));
  EXPECT_FALSE(world.get(kube::config_maps, "default/c"));
}

TEST_F(Api, RefusesBadNamesAndLabels) {
  sim::add_node(world, "a");
  EXPECT_EQ(label("a", "{version: 1.0.0+build}").status, 422);
  EXPECT_EQ(label("a", fmt::format("{{example.com/{}: v}}", std::string(64, 'k'))).status, 422);
  EXPECT_EQ(label("a", fmt::format("{{example.com/{}: v}}", std::string(63, 'k'))).status, 200);
  EXPECT_EQ(call(kube::create(kube::nodes.collection_path(), yaml("metadata: {name: B}").as_object())).status,
            422);
  EXPECT_EQ(call(kube::create(kube::nodes.collection_path(), yaml("metadata: {name: a}").as_object()))
                .body["reason"]
                .text(),
            "AlreadyExists");
}

TEST_F(Api, PagesOfAListAreOneSnapshotUntilItExpires) {
  for (const char* name : {"a", "b", "c"}) sim::add_node(world, name, {.labels = {{"pool", name}}});
  const std::string query = "/api/v1/nodes?limit=1&labelSelector=" + kube::url_escape("pool in (a,c)");
  const Reply first = call(kube::get(query));
  world.remove(kube::nodes, "c");

  const auto next = kube::get(query + "&continue=" + first.body.metadata()["continue"].string());
  const Reply second = call(next);
  EXPECT_EQ(second.body["items"].items().at(0)["metadata"]["name"].text(), "c");
  EXPECT_FALSE(second.body.metadata()["continue"]);
  world.api().compact();
  EXPECT_EQ(call(next).status, 410);
}

TEST_F(Api, EvictionsSpendTheBudgetUntilTheReplacementIsReady) {
  sim::add_node(world, "a");
  sim::add_workload(world, {.name = "web", .replicas = 3, .min_available = 2});
  world.settle();
  const auto pods = world.pods_on("a");

  EXPECT_EQ(evict(pods.at(0)).status, 201);
  EXPECT_TRUE(world.get(kube::pods, pods[0].key()).terminating());
  const Reply refused = evict(pods.at(1));
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(refused.body["details"]["causes"].items().at(0)["reason"].text(), "DisruptionBudget");
  EXPECT_THAT(refused.body.text(), HasSubstr("budget web needs 2 healthy pods"));

  world.settle();
  EXPECT_EQ(evict(pods[0]).status, 404);
  EXPECT_EQ(call(kube::evict("default", pods[1].name(), "another-uid")).status, 409);
  world.settle();
  EXPECT_EQ(evict(pods[1]).status, 201);
}

TEST_F(Api, APodUnderTwoBudgetsCannotBeEvicted) {
  sim::add_node(world, "a");
  sim::add_workload(world, {.name = "web", .min_available = 0});
  world.apply(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {selector: {}}}");
  world.settle();
  EXPECT_EQ(evict(world.pods_on("a").at(0)).status, 500);
}

}  // namespace
}  // namespace refit::sim
