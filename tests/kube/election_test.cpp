#include "kube/election.hpp"

#include <gmock/gmock.h>

#include <random>

#include "sim/world.hpp"

namespace refit::kube {
namespace {

struct Candidate {
  Candidate(sim::World& world, const std::string& name)
      : connection(world.connect(name)),
        election(connection, world.clock(), {"ns", "lease", name},
                 {[this] { leading = true; },
                  [this](std::string_view why) {
                    leading = false;
                    why_lost = why;
                  }}) {}

  sim::Connection& connection;
  bool leading = false;
  std::string why_lost;
  Election election;
};

// `first` leads and `second` follows.
class TwoCandidates : public testing::Test {
 protected:
  TwoCandidates() {
    world.run_for(1s);
    second.emplace(world, "second");
    world.run_for(1min);
  }

  // How long `second` takes to lead. They never lead together.
  Duration hand_over() {
    const Duration start = world.clock().elapsed();
    EXPECT_TRUE(world.run_until([&] { return second->leading; }, 1min));
    EXPECT_FALSE(first.leading);
    return world.clock().elapsed() - start;
  }

  sim::World world;
  Candidate first{world, "first"};
  std::optional<Candidate> second;
};

TEST_F(TwoCandidates, TheLeaderKeepsTheLeaseWhateverTheWallClockDoes) {
  for (const Duration jump : {Duration(24h), Duration(-48h)}) {
    world.clock().jump(jump);
    world.run_for(1min);
    EXPECT_TRUE(first.leading && !second->leading);
  }
  EXPECT_THAT(world.get(leases, "ns/lease")["spec"]["renewTime"].string(),
              testing::MatchesRegex(R"([-0-9]+T[:0-9]+\.[0-9]{6}Z)"));
}

TEST_F(TwoCandidates, ALeaderThatIsCutOffStopsBeforeItsRivalStarts) {
  first.connection.inject([](const Request&) { return sim::Fault{.lose_request = true}; });
  EXPECT_GE(hand_over(), 13s);
  EXPECT_THAT(first.why_lost, testing::HasSubstr("not renewed within 10s"));
  EXPECT_EQ(world.get(leases, "ns/lease")["spec"]["leaseTransitions"].integer(), 1);
}

TEST_F(TwoCandidates, ResigningHandsOverWithoutTheWait) {
  bool resigned = false;
  first.leading = false;
  first.election.resign([&] { resigned = true; });
  EXPECT_LT(hand_over(), 3s);
  EXPECT_TRUE(resigned);
}

TEST_F(TwoCandidates, AFollowerThatResignsLeavesTheLeaseAlone) {
  second->election.resign([] {});
  world.run_for(1s);
  EXPECT_EQ(second->connection.writes(), 0);
}

TEST_F(TwoCandidates, DeletingTheLeaseDoesNotMakeASecondLeader) {
  for (int round = 0; round < 8; ++round) {
    world.remove(leases, "ns/lease");
    world.run_for(20'300ms);
    EXPECT_TRUE(first.leading && !second->leading);
  }
}

TEST_F(TwoCandidates, ALeaderGivesWayToAnotherHolderAndHonoursItsDuration) {
  world.patch(leases, "ns/lease", "spec: {holderIdentity: other, leaseDurationSeconds: 40}");
  world.run_for(3s);
  EXPECT_EQ(first.why_lost, "other holds it now");
  EXPECT_GE(hand_over(), 37s);
}

TEST(Elections, NeverHaveTwoLeadersUnderFaults) {
  int losses = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    sim::World world;
    std::deque<Candidate> candidates;
    for (int i = 0; i < 5; ++i) {
      candidates.emplace_back(world, fmt::format("candidate-{}", i)).connection.inject([&](const Request&) {
        return sim::Fault{.lose_request = random() % 6 == 0,
                          .lose_reply = random() % 6 == 0,
                          .delay = Duration(random() % 8 == 0 ? random() % 20'000 : 0)};
      });
    }
    ASSERT_FALSE(
        world.run_until([&] { return std::ranges::count(candidates, true, &Candidate::leading) > 1; }, 5min))
        << "seed " << seed;
    for (const auto& candidate : candidates) losses += candidate.why_lost.empty() ? 0 : 1;
  }
  EXPECT_GT(losses, 20);
}

}  // namespace
}  // namespace refit::kube
