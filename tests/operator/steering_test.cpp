#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "base/yaml.hpp"
#include "fixtures.hpp"
#include "kinds/standbys/standby_volume.hpp"
#include "operator/webhooks.hpp"
#include "sim/world.hpp"

namespace refit::op {
namespace {

class SteeringWebhook : public testing::Test {
 protected:
  SteeringWebhook() {
    for (const char* disk : {"db", "other"}) sim::add_disk(world, disk, {});
    world.apply(R"({apiVersion: refit.dev/v1alpha1, kind: StandbyVolume, metadata: {name: db},
        spec: {claimSelector: {matchLabels: {app: db}}}})");
  }

  // The affinity that a pod with both claims is given, or null.
  json::value affinity_for(std::string_view more_spec = "") {
    auto review =
        parse_yaml(fmt::format(R"(request: {{uid: '7', namespace: default, object: {{spec: {{volumes: [
        {{persistentVolumeClaim: {{claimName: db}}}}, {{persistentVolumeClaim: {{claimName: other}}}},
        {{persistentVolumeClaim: {{claimName: ../absent}}}}], {}}}}}}})",
                               more_spec));
    json::value answer;
    const auto call = steer_pod(link, world.clock(), review.value().front(),
                                [&](const HttpResponse& given) { answer = parse_json(given.body).value(); });
    EXPECT_TRUE(world.run_until([&] { return !answer.is_null(); }, 2s));
    const JsonView response = JsonView(answer)["response"];
    EXPECT_TRUE(response["allowed"].boolean());
    return response["patch"] ? parse_json(base64_decode(response["patch"].text()).value())->at(0).at("value")
                             : nullptr;
  }

  sim::World world;
  sim::Connection& link = world.connect("operator");
};

TEST_F(SteeringWebhook, AddsOnePreferenceToThePodsOwnAffinity) {
  const auto affinity = affinity_for("affinity: {podAffinity: {}}");
  EXPECT_EQ(affinity,
            parse_yaml(R"({podAffinity: {}, nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
      {weight: 100, preference: {matchExpressions: [{key: standby.refit.dev/7bdc25d1694ef984, operator: Exists}]}}]}})")
                ->front());
  EXPECT_EQ(affinity_for("affinity: " + to_text(affinity)), nullptr);
}

TEST_F(SteeringWebhook, LeavesABoundPodAndOneThatIsNotToBeSteered) {
  EXPECT_EQ(affinity_for("nodeName: a"), nullptr);
  world.patch(sim::standby_volumes, "default/db", "spec: {steering: None}");
  EXPECT_EQ(affinity_for(), nullptr);
}

TEST_F(SteeringWebhook, AdmitsThePodUnchangedIfTheClusterCannotBeRead) {
  link.set_latency(5s);
  EXPECT_EQ(affinity_for(), nullptr);
  link.set_latency(1ms);
  link.inject([](const kube::Request&) { return sim::Fault::refuse(403); });
  EXPECT_EQ(affinity_for(), nullptr);
}

}  // namespace
}  // namespace refit::op
