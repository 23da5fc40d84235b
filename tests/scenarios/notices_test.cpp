#include "base/encoding.hpp"
#include "base/text.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Notices : public Scenario {
 protected:
  Notices() {
    dial = [this](const kube::Connection& wanted) {
      auto server = std::make_unique<sim::Connection>(world.api(), "receiver");
      server->inject([this, origin = wanted.server](const kube::Request& request) {
        EXPECT_EQ(origin + request.path, address);
        posts.push_back(request.body);
        return reply;
      });
      return server;
    };
    restart();
    nodes("a b");
    world.apply(fmt::format(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: hook, namespace: {}}}, data: {{url: '{}'}}}}",
        settings.ns, base64_encode(address + "\n")));
  }

  void listen(Text more = "", Text policy_spec = "") {
    policy(fmt::format("notices: [{{secretName: hook, {}}}], {}", more, policy_spec));
    world.run_for(10s);
  }
  std::string heard(Duration duration = 1h) {
    world.run_for(duration);
    std::vector<std::string> words;
    for (const JsonView post : std::exchange(posts, {})) {
      for (const JsonView each : post["notices"].array())
        words.push_back(fmt::format("{}:{}", each["event"].text(), each["nodeCount"].integer()));
    }
    return join(words, " ");
  }

  const std::string address = "https://hooks.example.com/T1/secret?sig=1";
  sim::Fault reply{.answer = kube::Response{200, "ok"}};
  std::vector<json::value> posts;
};

TEST_F(Notices, ManyNodesMakeTwoAndARestartNoMore) {
  for (int index = 0; index < 60; ++index) nodes(fmt::format("n{}", index));
  listen();
  rebooting();
  EXPECT_EQ(heard(3min), "Started:62");
  restart();
  EXPECT_THAT(heard(3h), testing::MatchesRegex("Finished:[0-9]+"));
}

TEST_F(Notices, AFailureIsToldOnceWithItsRemedy) {
  listen("events: [Failed, Finished]");
  fail("demo-apply", "a");
  rebooting(all_at_once);
  world.run_for(5min);
  ASSERT_EQ(posts.size(), 1);
  EXPECT_THAT(to_text(posts.front()),
              testing::AllOf(HasSubstr("demo has failed on a: "), HasSubstr("kubectl refit package logs")));
  EXPECT_EQ(heard(3h), "Failed:1");
  mend_and_retry();
  EXPECT_EQ(heard(), "Finished:2");
}

TEST_F(Notices, ADrainThatStaysBlockedNeedsAPersonAndOnlyThePolicysNodesCount) {
  listen("events: [NeedsPerson]", "nodeSelector: {matchLabels: {kubernetes.io/hostname: a}}");
  guarded_pod("db", "a");
  guarded_pod("queue", "b");
  rebooting(all_at_once);
  EXPECT_EQ(heard(5min), "");
  EXPECT_EQ(heard(), "NeedsPerson:1");
}

TEST_F(Notices, AnIgnoredNodeNeedsNobodyAndKeepsNoWorkFromItsEnd) {
  label("b", "skyhook.nvidia.com/ignore", "true");
  listen();
  rebooting();
  EXPECT_EQ(heard(), "Started:1 Finished:1");
}

TEST_F(Notices, WhatDoesNotFitInAPostIsCounted) {
  listen("events: [Started]");
  slow("demo-apply", 5min);
  for (int index = 0; index < 40; ++index) {
    nodes(fmt::format("n{}", index));
    skyhook(fmt::format(
                "nodeSelectors: {{matchLabels: {{kubernetes.io/hostname: n{}}}}}, packages: {{demo: {{}}}}",
                index),
            fmt::format("work{}", index));
  }
  world.run_for(10min);
  std::int64_t count = 0;
  for (const JsonView post : posts) {
    EXPECT_LE(post["notices"].array().size(), 30);
    count += std::ssize(post["notices"].array()) + post["dropped"].integer();
  }
  EXPECT_EQ(count, 40);
}

TEST_F(Notices, SlackGetsAStepsWordsAsText) {
  listen("format: Slack, events: [Failed]");
  behave("demo-apply", "", [](sim::Fate& fate) {
    fate.exit_code = 1;
    fate.message = "<!channel> & co";
  });
  rebooting();
  world.run_for(10min);
  EXPECT_THAT(JsonView(posts.at(0))["text"].text(), HasSubstr("&lt;!channel&gt; &amp; co"));
}

TEST_F(Notices, ADeadReceiverDelaysNothingIsTriedFourTimesAndItsAddressIsNeverShown) {
  reply.answer = kube::Response{500, address};
  listen("events: [Started]");
  rebooting();
  world.run_for(3h);
  EXPECT_EQ(reboots(), "1 1");
  EXPECT_EQ(posts.size(), 4);
  EXPECT_THAT(events("NoticeLost"), testing::AllOf(HasSubstr("Secret hook: the receiver answers 500"),
                                                   Not(HasSubstr("example.com"))));
}

}  // namespace
}  // namespace refit::scenarios
