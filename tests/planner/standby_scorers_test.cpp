#include "kinds/standbys/scorers.hpp"
#include "placement_fixture.hpp"

namespace refit::placement {
namespace {

class StandbyScorers : public Placement {
 protected:
  StandbyScorers() {
    for (const char* name : {"a", "b", "c"}) node(name);
    for (const char* name : {"data", "log", "peers"}) volume(name);
  }

  void slots(const std::string& on, int count) {
    cluster.put(
        cluster.csi_nodes,
        model::CsiNode::from_json(yaml(fmt::format(
            "metadata: {{name: {}}}, spec: {{drivers: [{{name: disks, allocatable: {{count: {}}}}}]}}", on,
            count))));
  }

  void standby(const std::string& disk, const std::string& on) {
    const auto whole =
        yaml("metadata: {name: " + disk + "}, spec: {csi: {driver: disks, volumeHandle: " + disk + "}}");
    cluster.put(cluster.attachments, model::Attachment::from_json(
                                         json::value(model::standby_manifest(whole, "ns/" + disk, on, ""))));
  }

  // Of a, b and c, by one scorer.
  std::vector<std::int64_t> scores(std::size_t scorer, const std::string& spec) const {
    const auto candidate = make("new", spec);
    const Board board(cluster, {});
    Sites all;
    for (const auto& site : board.sites()) all.push_back(&site);
    return score(board, {&candidate}, all, std::span(standbys::standby_scorers).subspan(scorer, 1));
  }

  using Scores = std::vector<std::int64_t>;
};

TEST_F(StandbyScorers, HeadroomCountsEachVolumeOnceWithStandbysIncluded) {
  slots("a", 4);
  slots("b", 4);
  pod("user", "a", mounts("log"));
  standby("log", "a");
  standby("log", "b");
  standby("peers", "b");
  EXPECT_EQ(scores(0, mounts("data")), Scores({75, 50, 100}));
}

TEST_F(StandbyScorers, PeersAreWeighedByThePodsAffinity) {
  pod("cache", "a", mounts("peers"));
  standby("peers", "c");
  const auto term = [](int weight, const char* app) {
    return fmt::format("{{weight: {}, podAffinityTerm: {}}},", weight, peers(app, "host"));
  };
  EXPECT_EQ(scores(1, preferred("podAffinity", term(30, "cache") + term(10, "other"))), Scores({0, 0, 75}));
}

TEST_F(StandbyScorers, TheNodeOfASiblingOutweighsAllElse) {
  standby("log", "b");
  std::int64_t others = 200;
  for (const auto& scorer : general_scorers) others += 100 * scorer.weight;
  EXPECT_EQ(scores(2, mounts("log")), Scores({0, others + 100, 0}));
}

TEST_F(StandbyScorers, APeersStandbyDoesNotSatisfyRequiredAffinity) {
  pod("cache", "a", mounts("peers"));
  standby("peers", "c");
  EXPECT_EQ(takers(required("podAffinity", "[" + peers("cache", "host") + "]")), "a");
}

}  // namespace
}  // namespace refit::placement
