#include <gmock/gmock.h>

#include "client.hpp"
#include "fixtures.hpp"

namespace refit::sim {
namespace {

using testing::ElementsAre;

class Link : public WithClient {
 protected:
  Link() { sim::add_node(world, "a"); }

  void watch_nodes(std::uint64_t version, std::string_view query = {}) {
    kube::Request request =
        kube::get(fmt::format("/api/v1/nodes?watch=true&resourceVersion={}{}", version, query));
    request.timeout = {};
    watch = client.stream(
        std::move(request),
        [this](std::string_view line) {
          const json::value event = parse_json(line).value();
          const JsonView object = JsonView(event)["object"];
          heard.push_back(fmt::format("{} {}{}", JsonView(event)["type"].text(),
                                      object["metadata"]["name"].text(), object["code"].scalar()));
        },
        [this](const Result<kube::Response>&) { heard.emplace_back("end"); });
    world.run_for(1s);
  }

  std::uint64_t version() { return world.api().store().version(); }

  std::vector<std::string> heard;
  std::unique_ptr<kube::Call> watch;
};

TEST_F(Link, AWatchReplaysWhatItMissedAndFollowsItsSelector) {
  const auto start = version();
  label("a", "{pool: x}");
  watch_nodes(start, "&labelSelector=pool%3Dx&timeoutSeconds=60&allowWatchBookmarks=true");
  label("a", "{other: v}");
  label("a", "{pool: z}");
  sim::add_node(world, "b");
  world.settle();
  EXPECT_THAT(heard, ElementsAre("ADDED a", "MODIFIED a", "DELETED a", "BOOKMARK ", "end"));
}

TEST_F(Link, AWatchFromForgottenHistoryGets410) {
  const auto start = version();
  sim::add_node(world, "b");
  world.api().compact();
  watch_nodes(start);
  EXPECT_THAT(heard, ElementsAre("ERROR 410", "end"));
}

TEST_F(Link, ALaggingWatchKeepsItsOrder) {
  watch_nodes(version());
  client.lag_watches(10s);
  sim::add_node(world, "b");
  client.lag_watches(0s);
  sim::add_node(world, "c");
  client.close_watches();
  world.run_for(9s);
  EXPECT_THAT(heard, ElementsAre());
  world.run_for(2s);
  EXPECT_THAT(heard, ElementsAre("ADDED b", "ADDED c", "end"));
}

TEST_F(Link, OnlyALostReplyOrALateRequestTakesEffect) {
  const auto try_with = [&](const Fault& fault, std::string_view labels) {
    client.inject([fault](const kube::Request&) { return fault; });
    return label("a", labels).status;
  };
  EXPECT_EQ(try_with({.lose_request = true}, "{request: v}"), 0);
  EXPECT_EQ(try_with({.lose_reply = true}, "{reply: v}"), 0);
  EXPECT_EQ(try_with(Fault::refuse(429), "{refused: v}"), 429);
  EXPECT_EQ(try_with({.delay = 45s}, "{late: v}"), 0);
  world.settle();
  EXPECT_EQ(world.node("a").labels(),
            (StringMap{{"kubernetes.io/hostname", "a"}, {"late", "v"}, {"reply", "v"}}));
}

TEST_F(Link, AKilledClientsLastWriteLandsUnanswered) {
  client.kill_after_writes(2);
  EXPECT_EQ(label("a", "{k: first}").status, 200);
  EXPECT_EQ(label("a", "{k: second}").status, 0);
  EXPECT_EQ(label("a", "{k: third}").status, 0);
  EXPECT_EQ(world.node("a").label("k"), "second");
  EXPECT_EQ(world.requests().size(), 2);
}

TEST(VirtualClock, RunsCallbacksInOrderUnlessCancelledAndIgnoresJumps) {
  VirtualClock clock;
  std::string order;
  const auto late = clock.after(2s, [&] { order += "late "; });
  const auto first = clock.after(1s, [&] { order += "first "; });
  const auto second = clock.after(1s, [&] { order += "second "; });
  clock.after(1s, [&] { order += "cancelled "; }).reset();
  clock.jump(1h);
  clock.run_until(1s);
  EXPECT_EQ(order, "first second ");
}

}  // namespace
}  // namespace refit::sim
