#include "kube/watcher.hpp"

#include <gmock/gmock.h>

#include "scripted_transport.hpp"
#include "sim/world.hpp"

namespace refit::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Recorder : WatchSink {
  void list_begin() override { note("begin"); }
  void list_item(JsonView object) override { note("item " + object["metadata"]["name"].string()); }
  void list_end(std::string_view /*version*/) override { note("end"); }
  void changed(JsonView object) override {
    kept.push_back(object.value());
    note("changed " + object["metadata"]["name"].string());
  }
  void deleted(JsonView object) override { note("deleted " + object["metadata"]["name"].string()); }
  void failed(const Error& /*error*/) override { note("failed"); }

  void note(const std::string& what) {
    heard.push_back(what);
    if (what == drop_on) handle.reset();
  }
  std::vector<std::string> take() { return std::exchange(heard, {}); }

  std::vector<std::string> heard;
  std::vector<json::value> kept;
  std::string drop_on;
  std::unique_ptr<Call> handle;
};

std::string event_line(std::string_view type, std::string_view name, int version) {
  return fmt::format(R"({{"type":"{}","object":{{"metadata":{{"name":"{}","resourceVersion":"{}"}}}}}})"
                     "\n",
                     type, name, version);
}

// A watcher that has listed nothing at version 1, and has its watch open.
class ScriptedWatch : public testing::Test {
 protected:
  ScriptedWatch() {
    sink.handle = watch(transport, clock, {nodes, "", "a=b c"}, sink);
    answer_list();
    sink.take();
  }

  void answer_list() { transport.answer(200, R"({"metadata":{"resourceVersion":"1"},"items":[]})"); }
  void pass(Duration time) { clock.run_until(clock.elapsed() + time); }
  [[nodiscard]] const std::string& path() const { return transport.last().request.path; }

  sim::VirtualClock clock;
  ScriptedTransport transport;
  Recorder sink;
};

TEST_F(ScriptedWatch, StartsFromTheListsVersionWithItsSelector) {
  EXPECT_THAT(path(), AllOf(HasSubstr("&resourceVersion=1&"), HasSubstr("labelSelector=a%3Db%20c")));
}

TEST_F(ScriptedWatch, EventsMayBeSplitAnywhere) {
  const std::string text =
      event_line("ADDED", "a", 2) + event_line("MODIFIED", "b", 3) + event_line("DELETED", "a", 4);
  for (std::size_t size = 1; size <= text.size(); ++size) {
    for (std::size_t at = 0; at < text.size(); at += size) transport.last().on_data(text.substr(at, size));
    ASSERT_THAT(sink.take(), ElementsAre("changed a", "changed b", "deleted a")) << size;
  }
}

TEST_F(ScriptedWatch, CopiesOfAnEventOutliveTheNextEvents) {
  const std::string huge(400'000, 'x');
  transport.last().on_data(event_line("ADDED", "a-name-too-long-to-be-inline", 2) +
                           event_line("ADDED", huge, 3) +
                           event_line("ADDED", "another-name-that-is-as-long", 4));
  EXPECT_EQ(JsonView(sink.kept.at(0))["metadata"]["name"].text(), "a-name-too-long-to-be-inline");
  EXPECT_EQ(JsonView(sink.kept.at(1))["metadata"]["name"].text(), huge);
}

TEST_F(ScriptedWatch, ResumesAtOnceFromABookmarkAndForgetsAHalfEvent) {
  for (int version = 7; version < 12; ++version) {
    transport.last().on_data(event_line("BOOKMARK", "", version) + R"({"type":"ADD)");
    transport.answer(200);
    pass(0ms);
    EXPECT_THAT(path(), HasSubstr(fmt::format("&resourceVersion={}&", version)));
  }
  EXPECT_THAT(sink.take(), IsEmpty());
}

TEST_F(ScriptedWatch, DoesNotHammerAServerThatClosesEveryWatchAtOnce) {
  std::size_t answered = 0;
  while (clock.elapsed() < 1min) {
    if (std::exchange(answered, transport.exchanges.size()) != transport.exchanges.size())
      transport.answer(200);
    pass(10ms);
  }
  EXPECT_LT(transport.exchanges.size(), 14U);
}

TEST_F(ScriptedWatch, ListsAgainWhenItsVersionCannotBeServed) {
  const std::vector<std::function<void()>> refusals{
      [&] { transport.answer(410); },
      [&] {
        transport.last().on_data(R"({"type":"ERROR","object":{"code":410}})"
                                 "\n" +
                                 event_line("ADDED", "late", 9));
      },
      [&] { transport.answer(504, R"({"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})"); }};
  for (const auto& refuse : refusals) {
    refuse();
    pass(30s);
    ASSERT_THAT(path(), HasSubstr("limit=100"));
    answer_list();
    EXPECT_THAT(sink.take(), ElementsAre("begin", "end"));
  }
}

TEST_F(ScriptedWatch, ListsAgainToGetPastAnEventThatDoesNotParse) {
  transport.last().on_data("<html>\n");
  pass(1s);
  EXPECT_THAT(sink.take(), ElementsAre("failed"));
  EXPECT_THAT(path(), HasSubstr("limit=100"));
}

TEST_F(ScriptedWatch, AnEventMayHaveSixtyFourMebibytesHoweverItArrives) {
  constexpr std::size_t limit = 64 << 20;
  const std::string event = event_line("ADDED", "a", 2);
  const std::string too_large = std::string(limit + 2 - event.size(), ' ') + event;
  transport.last().on_data(std::string_view(too_large).substr(1));
  EXPECT_THAT(sink.take(), ElementsAre("changed a"));
  for (const std::size_t split : {0UZ, limit}) {
    transport.last().on_data(std::string_view(too_large).substr(0, split));
    transport.last().on_data(std::string_view(too_large).substr(split));
    pass(30s);
    answer_list();
    EXPECT_THAT(sink.take(), ElementsAre("failed", "begin", "end"));
  }
}

TEST_F(ScriptedWatch, AnObjectWithOddManagedFieldsIsHeardLikeAnyOther) {
  const std::string object =
      fmt::format(R"({{"metadata":{{"managedFields":[{}"{}"{}],"name":"a","resourceVersion":"2"}}}})",
                  std::string(5000, '['), "\xff", std::string(5000, ']'));
  transport.last().on_data(R"({"type":"ADDED","object":)" + object + "}\n");
  transport.answer(410);
  pass(0ms);
  transport.answer(200, R"({"metadata":{"resourceVersion":"2"},"items":[)" + object + "]}");
  EXPECT_THAT(sink.take(), ElementsAre("changed a", "begin", "item a", "end"));
}

TEST_F(ScriptedWatch, AnAnswerThatIsNoListDoesNotEmptyTheCache) {
  transport.answer(410);
  pass(0ms);
  transport.answer(200, R"({"login":"required"})");
  EXPECT_THAT(sink.take(), ElementsAre("failed"));
}

TEST_F(ScriptedWatch, PausesAfterAnErrorAndKeepsItsPlace) {
  transport.last().done(fail(ErrorKind::Unavailable, "reset"));
  pass(300ms);
  EXPECT_EQ(transport.exchanges.size(), 2U);
  pass(500ms);
  EXPECT_EQ(transport.exchanges.size(), 3U);
  EXPECT_THAT(path(), HasSubstr("&resourceVersion=1&"));
}

TEST_F(ScriptedWatch, ReplacesAWatchThatTheServerNeverCloses) {
  pass(10min + 30s);
  EXPECT_TRUE(transport.exchanges.at(1)->cancelled);
  EXPECT_EQ(transport.exchanges.size(), 3U);
}

TEST_F(ScriptedWatch, TheSinkMayDropTheHandle) {
  sink.drop_on = "changed a";
  transport.last().on_data(event_line("ADDED", "a", 2) + event_line("ADDED", "b", 3));
  EXPECT_THAT(sink.take(), ElementsAre("changed a"));
  EXPECT_TRUE(transport.last().cancelled);
}

TEST(SimulatedWatch, AListThatExpiresBetweenPagesBeginsAgain) {
  sim::World world;
  for (int i = 0; i < 501; ++i)
    world.apply(fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: s{}, namespace: a}}}}", i));
  Recorder sink;
  sink.handle = watch(world.connect("watcher"), world.clock(), {secrets}, sink);
  ASSERT_TRUE(world.run_until([&] { return !sink.heard.empty(); }));
  world.api().compact();
  ASSERT_TRUE(world.run_until([&] { return sink.heard.back() == "failed"; }, 1min));
  sink.take();
  world.run_for(1min);
  EXPECT_EQ(sink.heard.size(), 503U);
  EXPECT_EQ(sink.heard.front() + sink.heard.back(), "beginend");
}

TEST(SimulatedWatch, AKindIsEmptyUntilItIsDefined) {
  sim::World world;
  Recorder sink;
  sink.handle = watch(world.connect("watcher"), world.clock(), {{"example.com", "v1", "things"}}, sink);
  world.run_for(5min);
  EXPECT_THAT(sink.take(), ElementsAre("begin", "end"));
  world.apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec: {group: example.com, scope: Cluster, names: {kind: Thing, plural: things}, versions: [{name: v1, storage: true}]}
---
{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}})");
  world.run_for(31s);
  EXPECT_THAT(sink.take(), ElementsAre("begin", "item a", "end"));
}

}  // namespace
}  // namespace refit::kube
