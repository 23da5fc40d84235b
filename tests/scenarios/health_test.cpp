#include "base/encoding.hpp"
#include "model/names.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

kube::Response series(std::string_view items, std::string_view more = "") {
  return {200, fmt::format(R"({{"status": "success", "data": {{"resultType": "vector", "result": [{}]}}{}}})",
                           items, more)};
}

constexpr Text alert = R"({"metric": {"__name__": "ALERTS", "alertname": "Hot"}, "value": [1, "1"]})";

class HealthChecks : public Scenario {
 protected:
  HealthChecks() {
    dial = [this](const kube::Connection& wanted) {
      tokens.push_back(wanted.identity.token.value);
      auto server = std::make_unique<sim::Connection>(world.api(), "prometheus");
      server->inject([this](const kube::Request&) { return reply; });
      return server;
    };
    restart();
    nodes("a b");
  }

  void check(Text more = "") {
    policy(
        fmt::format("healthChecks: [{{name: alerts, url: 'http://prometheus', query: ALERTS, {}}}]", more));
  }

  std::string waiting() {
    world.run_for(5min);
    return condition("WaitingForGate");
  }

  void secret(Text url, Text token) {
    world.apply(
        fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: reader, namespace: {}}}, data: {{url: "
                    "'{}', token: '{}'}}}}",
                    settings.ns, base64_encode(url), base64_encode(token)));
  }

  sim::Fault reply{.answer = series("")};
  std::vector<std::string> tokens;
};

TEST_F(HealthChecks, NoHoldStartsWhileTheQueryReturnsASeries) {
  reply.answer = series(alert);
  check();
  rebooting();
  EXPECT_EQ(
      waiting(),
      R"(True HealthCheckFiring: a, b: health check alerts of MaintenancePolicy fleet returns ALERTS{alertname="Hot"})");
  restart();
  world.run_for(5min);
  EXPECT_EQ(most_cordoned, 0);
  reply.answer = series("");
  world.run_for(20min);
  EXPECT_EQ(reboots(), "1 1");
}

TEST_F(HealthChecks, ANodeThatHasBegunFinishesAndTheNextWaits) {
  check();
  slow("demo-config", 2min);
  rebooting(one_at_a_time);
  run_to("a", "demo:config");
  reply.answer = series(alert);
  world.run_for(20min);
  EXPECT_EQ(std::tuple(reboots(), cordoned()), std::tuple("1 0", ""));
}

TEST_F(HealthChecks, EveryAnswerButAWholeAndEmptyOneClosesTheGate) {
  const std::vector<std::pair<sim::Fault, Text>> cases{
      {{.answer = kube::Response{503}}, "the server answers 503"},
      {{.answer = kube::Response{302}}, "no redirect is followed"},
      {{.answer = kube::Response{200, "<html>"}}, "the answer is not Prometheus'"},
      {{.answer =
            kube::Response{400, R"({"status": "error", "errorType": "bad_data", "error": "parse error"})"}},
       "parse error"},
      {{.answer =
            kube::Response{200,
                           R"({"status": "success", "data": {"resultType": "scalar", "result": [1, "0"]}})"}},
       "must give series"},
      {{.answer = series("", R"(, "warnings": ["a store is down"])")}, "a store is down"},
      {{.lose_request = true}, "fails: "}};
  reply = cases.back().first;
  check();
  rebooting();
  for (const auto& [fault, cause] : cases) {
    reply = fault;
    EXPECT_THAT(waiting(), testing::AllOf(StartsWith("True HealthCheckFailing"), HasSubstr(cause)));
  }
  EXPECT_EQ(most_cordoned, 0);
}

TEST_F(HealthChecks, AnAnswerThatDoesNotChangeCostsNoWrite) {
  reply.answer = series(alert);
  check();
  rebooting();
  world.run_for(1h);
  const auto [writes, queries] = std::pair(connection->writes(), tokens.size());
  world.run_for(5min);
  EXPECT_EQ(std::tuple(connection->writes() - writes, tokens.size() - queries), std::tuple(0, 10));
}

TEST_F(HealthChecks, ATokenGoesOnlyToTheServerThatItsSecretNamesAndIsNeverShown) {
  secret("http://elsewhere", "sesame");
  check("secretName: reader");
  rebooting();
  EXPECT_THAT(waiting(), HasSubstr("Secret reader: its key url must be the same as the check's"));
  EXPECT_THAT(tokens, testing::IsEmpty());

  reply.answer =
      kube::Response{403, R"({"status": "error", "errorType": "denied", "error": "sesame has expired"})"};
  secret("http://prometheus/", "sesame\n");
  EXPECT_THAT(waiting(), HasSubstr("fails: TOKEN has expired"));
  EXPECT_EQ(tokens.back(), "sesame");
}

class ReleaseConditions : public Scenario {
 protected:
  ReleaseConditions() {
    nodes("a b");
    policy("maxUnavailable: 1, release: {conditions: [{type: GpuHealthy, status: 'True'}]}");
  }

  void report(Text node, Text status) {
    world.api().edit(kube::nodes, std::string(node), "monitor", [&](json::object& content) {
      auto& conditions = content["status"].at("conditions").as_array();
      const auto is_old = [](const json::value& each) {
        return JsonView(each)["type"].text() == "GpuHealthy";
      };
      conditions.erase(std::ranges::remove_if(conditions, is_old).begin(), conditions.end());
      conditions.push_back(
          {{"type", "GpuHealthy"}, {"status", status}, {"lastHeartbeatTime", format_time(world.now())}});
    });
  }

  std::string reason_after(Duration time) {
    world.run_for(time);
    const auto hold = parse_json(world.get(kube::nodes, "a").annotation(model::own::hold)).value();
    return JsonView(hold)["waitingFor"].string();
  }
};

TEST_F(ReleaseConditions, OnlyAGoodReportFromAfterTheRebootGivesTheNodeBack) {
  report("a", "True");
  rebooting();
  EXPECT_EQ(reason_after(10min), "the node's condition GpuHealthy has not been reported since the reboot");
  restart();
  EXPECT_EQ(reason_after(10min), "the node's condition GpuHealthy has not been reported since the reboot");
  report("a", "False");
  EXPECT_EQ(reason_after(10min), "the node's condition GpuHealthy is False, and must be True");
  EXPECT_EQ(std::tuple(reboots(), cordoned()), std::tuple("1 0", "a"));
  report("a", "True");
  world.run_for(10min);
  EXPECT_EQ(std::tuple(reboots(), cordoned()), std::tuple("1 1", "b"));
}

TEST_F(ReleaseConditions, AConditionThatNoMonitorKeepsIsRefused) {
  policy("release: {conditions: [{type: Ready, status: 'True'}]}");
  settle();
  EXPECT_THAT(condition(sim::maintenance_policies, "fleet", "Ready"),
              HasSubstr("spec.release.conditions: Ready is the kubelet's"));
}

}  // namespace
}  // namespace refit::scenarios
