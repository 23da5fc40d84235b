#include "placement_fixture.hpp"
#include "planner/placement/scorers.hpp"

namespace refit::placement {
namespace {

using Scores = std::vector<std::int64_t>;

class PlacementScore : public Placement {
 protected:
  // One scorer's, without its weight, for pods of these specs together.
  Scores scores(std::string_view name, const std::string& spec, const std::string& second_spec = "") const {
    auto scorer = *std::ranges::find(general_scorers, name, &Scorer::name);
    scorer.weight = 1;
    const auto first = make("new", spec);
    const auto second = make("new", second_spec);
    const auto pods = second_spec.empty() ? Pods{&first} : Pods{&first, &second};
    const Board board(cluster, {});
    return score(board, pods, survivors(board, pods), {&scorer, 1});
  }

  static std::string likes(const std::string& label, const std::string& weight) {
    return "{weight: " + weight + ", preference: {matchExpressions: [{key: " + label +
           ", operator: Exists}]}}";
  }
};

TEST_F(PlacementScore, SoftTaintsCostInProportion) {
  node("a");
  node("b", "", "spec: {taints: [{key: x, effect: PreferNoSchedule}]}");
  node("c", "", "spec: {taints: [{key: x, effect: PreferNoSchedule}, {key: z, effect: PreferNoSchedule}]}");
  EXPECT_EQ(scores("SoftTaints", ""), (Scores{100, 50, 0}));
  EXPECT_EQ(scores("SoftTaints", "tolerations: [{operator: Exists}]"), (Scores{0, 0, 0}));
}

TEST_F(PlacementScore, NodePreferencesAreSummedOverPodsAndThenScaled) {
  node("a", "x: v, z: v");
  node("b", "x: v");
  node("c");
  EXPECT_EQ(scores("NodeAffinity", preferred("nodeAffinity", likes("x", "10") + ", " + likes("z", "30"))),
            (Scores{100, 25, 0}));
  EXPECT_EQ(scores("NodeAffinity", preferred("nodeAffinity", likes("x", "10")),
                   preferred("nodeAffinity", likes("z", "30"))),
            (Scores{100, 25, 0}));
}

TEST_F(PlacementScore, PeersWeighPerPodAndInBothDirections) {
  for (const auto* name : {"a", "b", "c", "d"}) node(name);
  pod("db1", "a");
  pod("db2", "a");
  pod("shy", "b", preferred("podAntiAffinity", "{weight: 4, podAffinityTerm: " + peers("new", "host") + "}"));
  pod("fan", "c", required("podAffinity", "[" + peers("new", "host") + "]"));
  // The sums are 6, -4, 1 and 0.
  EXPECT_EQ(scores("PodAffinity",
                   preferred("podAffinity", "{weight: 3, podAffinityTerm: " + peers("db", "host") + "}")),
            (Scores{100, 0, 50, 40}));
}

TEST_F(PlacementScore, SpreadFavoursEmptyDomainsAndNeverANodeWithoutTheKey) {
  node("a", "zone: one");
  node("b", "zone: two");
  node("c");
  const auto spec = spread("new", "zone", "maxSkew: 2, whenUnsatisfiable: ScheduleAnyway");
  for (const auto* name : {"new1", "new2", "new3"}) pod(name, "a");
  // 3·ln 4 + 1 rounds to 5, against 1.
  EXPECT_EQ(scores("Spread", spec), (Scores{20, 100, 0}));
  EXPECT_EQ(scores("Spread", spread("none", "zone", "whenUnsatisfiable: ScheduleAnyway")),
            (Scores{100, 100, 0}));
}

TEST_F(PlacementScore, FreeResourcesAreTheMeanOfCpuAndMemoryAfterPlacement) {
  node("a");
  node("b");
  pod("old", "a", requests("cpu: 2, memory: 1Gi"));
  EXPECT_EQ(scores("FreeResources", requests("cpu: 1, memory: 2Gi")), (Scores{25, 62}));
}

TEST_F(PlacementScore, TiesGoToTheFirstNameAndPodsWithoutRequestsStillSpread) {
  node("b");
  node("a");
  EXPECT_EQ(best_node(cluster, make("new", "")), "a");
  pod("old", "a");
  EXPECT_EQ(best_node(cluster, make("new", "")), "b");
  EXPECT_EQ(best_node(cluster, *cluster.pods.get("ns/old")), "a");
}

TEST_F(PlacementScore, ASoftTaintOutweighsANodePreference) {
  node("a", "x: v", "spec: {taints: [{key: t, effect: PreferNoSchedule}]}");
  node("b");
  EXPECT_EQ(best_node(cluster, make("new", preferred("nodeAffinity", likes("x", "100")))), "b");
}

}  // namespace
}  // namespace refit::placement
