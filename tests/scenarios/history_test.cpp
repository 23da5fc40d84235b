#include "base/text.hpp"
#include "kinds/history/api/page.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class History : public Scenario {
 protected:
  History() { nodes("a"); }

  std::vector<sim::Object> pages() {
    auto all = world.list(kube::config_maps, settings.ns);
    std::erase_if(all, [](const sim::Object& each) { return each.label("refit.dev/history").empty(); });
    return all;
  }
  json::array visits() {
    json::array all;
    for (const auto& page : pages()) {
      for (const auto line : split(trim(page["data"]["visits"].text()), '\n'))
        all.push_back(parse_json(line).value());
    }
    return all;
  }
  std::string outcomes() {
    std::vector<std::string> words;
    for (const JsonView visit : visits()) words.push_back(visit["outcome"].string());
    return join(words, " ");
  }
  void repair() {
    node_hold("repair", "nodeName: a, reason: fan");
    world.run_for(1min);
    world.remove(sim::node_holds, "repair");
    world.run_for(1min);
  }
  void add_full_page(std::int64_t number) {
    const history::Page page{number, std::string(history::Page::max_bytes - 1, ' ') + "\n"};
    world.apply(to_text(page.manifest(settings.ns)));
  }
};

TEST_F(History, AVisitIsWholeThoughTheOperatorDiesInItAndOutlastsItsWork) {
  rebooting();
  settle();
  pod("web", "a");
  world.patch(
      rollouts, "demo",
      "{metadata: {annotations: {refit.dev/changed-by: ada}}, spec: {packages: {demo: {version: 2.0.0}}}}");
  for (const auto* word : {"evict:web", "demo:interrupt", "demo:post-interrupt"}) {
    run_to("a", word);
    restart();
  }
  settle();
  world.remove(rollouts, "demo");
  settle();

  auto visit = visits().at(1).as_object();
  EXPECT_GT(JsonView(visit["secondsOutOfService"]).integer(), 0);
  for (const char* time : {"start", "cordoned", "end", "secondsOutOfService"})
    EXPECT_EQ(visit.erase(time), 1);
  EXPECT_EQ(json::value(visit),
            mapping(named("node: a, outcome: Succeeded, work: [{kind: Skyhook, name: demo, by: ada}], "
                          "evicted: [default/web], reboots: 1, "
                          "versions: {demo/demo: {before: 1.0.0, after: 2.0.0}}")));
  EXPECT_EQ(world.node("a").annotation("refit.dev/trail"), "");
}

TEST_F(History, PackagesThatNeedNoHoldAreInItToo) {
  skyhook("packages: {quiet: {}}");
  settle();
  const json::value visit = visits().at(0);
  EXPECT_FALSE(JsonView(visit)["cordoned"]);
  EXPECT_EQ(JsonView(visit)["versions"].value(), mapping("demo/quiet: {before: none, after: 1.0.0}"));
}

TEST_F(History, ADrainThatCameToNothingEvictedNothingAndADeletedNodeHasItsEntry) {
  guarded_pod("db", "a");
  repair();
  EXPECT_FALSE(visits().at(0).as_object().contains("evicted"));
  node_hold("again", "nodeName: a, reason: fan");
  world.run_for(1min);
  world.remove(kube::nodes, "a");
  world.run_for(1min);
  EXPECT_EQ(outcomes(), "Withdrawn NodeDeleted");
}

TEST_F(History, ItCostsOneWriteAVisit) {
  int writes = 0;
  world.observe([&](const sim::Change& change) {
    writes += change.object().name().starts_with("refit-history") ? 1 : 0;
  });
  repair();
  repair();
  EXPECT_EQ(writes, 2);
  EXPECT_EQ(JsonView(visits().at(1))["work"].value(),
            mapping("is: [{kind: NodeHold, name: repair, reason: fan}]").at("is"));
}

TEST_F(History, ARefusedWriteHoldsUpNoNodeAndIsMadeLaterOnce) {
  connection->inject([](const kube::Request& request) {
    return request.body_text().contains("refit-history") ? sim::Fault{.answer = kube::Response{403, "{}"}}
                                                         : sim::Fault();
  });
  repair();
  repair();
  EXPECT_EQ(story("a"), "cordon uncordon cordon uncordon");
  connection->inject([lost = false](const kube::Request& request) mutable {
    return sim::Fault{.lose_reply =
                          request.body_text().contains("refit-history") && !std::exchange(lost, true)};
  });
  world.run_for(5min);
  EXPECT_EQ(outcomes(), "Succeeded Succeeded");
}

TEST_F(History, ANewPageTakesThePlaceOfTheOldest) {
  add_full_page(0);
  add_full_page(history::Page::ring_size - 1);
  repair();
  ASSERT_EQ(pages().size(), 2);
  EXPECT_EQ(pages().front()["data"]["page"].text(), std::to_string(history::Page::ring_size));
  EXPECT_THAT(pages().front()["data"]["visits"].text(), StartsWith(R"({"node":"a")"));
}

TEST_F(History, TheNodeAndEachEvictedPodGetEvents) {
  pod("web", "a");
  repair();
  EXPECT_THAT(events("Cordoned"), StartsWith("Normal Node/a: Cordoned for NodeHold/repair"));
  EXPECT_THAT(events("Released"),
              StartsWith("Normal Node/a: Back in service; it had been cordoned for NodeHold/repair"));
  EXPECT_THAT(events("EvictedForMaintenance"),
              StartsWith("Normal Pod/web: Evicted from node a for NodeHold/repair"));
}

}  // namespace
}  // namespace refit::scenarios
