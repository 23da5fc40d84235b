#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/yaml.hpp"
#include "fixtures.hpp"
#include "operator/webhooks.hpp"
#include "sim/world.hpp"

namespace refit::op {
namespace {

using testing::HasSubstr;

std::string manifest(std::string_view kind, std::string_view name, std::string_view spec) {
  return fmt::format(
      "{{apiVersion: skyhook.nvidia.com/v1alpha1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}", kind,
      name, spec);
}

std::string with_package(std::string_view fields) {
  return fmt::format("nodeSelectors: {{matchLabels: {{pool: gpu}}}}, packages: {{tuning: {{image: a, {}}}}}",
                     fields);
}

class Admission : public testing::Test {
 protected:
  Admission() {
    for (const char* plural : {"skyhooks", "deploymentpolicies"}) {
      world.apply(read_file(fmt::format(REFIT_SOURCE_DIR "/deploy/crds/{}.yaml", plural), 1 << 20).value());
    }
  }

  HttpResponse call(const HttpRequest& request) {
    std::optional<HttpResponse> response;
    const auto pending = webhooks(request, [&](HttpResponse given) { response = std::move(given); });
    EXPECT_TRUE(world.run_until([&] { return response.has_value(); }, 10s));
    return response.value();
  }

  // The specs say the operation. Gives the review's response.
  json::value review(std::string_view verb, std::string_view kind, std::optional<std::string> before,
                     std::optional<std::string> after) {
    json::object request{{"uid", "7"}, {"operation", !after ? "DELETE" : before ? "UPDATE" : "CREATE"}};
    if (before) request["oldObject"] = parse_yaml(manifest(kind, "demo", *before)).value().at(0);
    if (after) request["object"] = parse_yaml(manifest(kind, "demo", *after)).value().at(0);
    const HttpResponse response = call({"POST", fmt::format("/{}-skyhook-nvidia-com-v1alpha1-{}", verb, kind),
                                        "", to_text(json::object{{"request", request}})});
    json::value answer = parse_json(response.body).value().at("response");
    EXPECT_EQ(answer.at("uid"), "7");
    return answer;
  }

  std::string verdict(std::string_view kind, std::optional<std::string> before,
                      std::optional<std::string> after) {
    const json::value answer = review("validate", kind, std::move(before), std::move(after));
    return JsonView(answer)["allowed"].boolean() ? "allowed" : JsonView(answer)["status"]["message"].string();
  }

  json::value mutated_spec(std::string_view kind, const std::string& spec) {
    const json::value answer = review("mutate", kind, {}, spec);
    return parse_json(base64_decode(JsonView(answer)["patch"].text()).value()).value().at(0).at("value");
  }

  void add_node(std::string_view name, const std::string& pool, const std::string& state) {
    sim::add_node(world, name, {{{"pool", pool}}, {{"skyhook.nvidia.com/nodeState_demo", state}}});
  }

  const std::string removable = with_package("version: 1.0.0, uninstall: {enabled: true}");
  const std::string installed =
      R"({"tuning|1.0.0":{"name":"tuning","version":"1.0.0","image":"a","stage":"config","state":"complete"}})";
  sim::World world;
  sim::Connection& connection = world.connect("webhooks");
  HttpHandler webhooks = admission_webhooks(connection, world.clock());
};

TEST_F(Admission, WritesTheNormalForm) {
  const json::value skyhook =
      mutated_spec("skyhook", "packages: {tuning: {image: 'r:5000/a:old', version: 1.0.0}}");
  EXPECT_EQ(JsonView(skyhook)["packages"]["tuning"]["image"].text(), "r:5000/a");
  EXPECT_EQ(JsonView(skyhook)["packages"]["tuning"]["name"].text(), "tuning");
  const json::value policy =
      mutated_spec("deploymentpolicy", "default: {budget: {count: 1}, strategy: {linear: {}}}");
  EXPECT_EQ(JsonView(policy)["default"]["strategy"]["linear"]["delta"].integer(), 1);
}

TEST_F(Admission, RefusesABrokenRuleByItsField) {
  EXPECT_EQ(verdict("skyhook", {}, with_package("version: 1.0.0")), "allowed");
  EXPECT_THAT(verdict("skyhook", {}, with_package("version: latest")),
              HasSubstr("spec.packages.tuning: version"));
  EXPECT_THAT(verdict("deploymentpolicy", {}, "default: {budget: {}}"),
              HasSubstr("default budget: exactly one"));
}

TEST_F(Admission, LetsAnInvalidSkyhookBePausedOrReleasedUntouched) {
  const std::string spec = "deploymentPolicy: gone, " + with_package("version: latest");
  EXPECT_EQ(verdict("skyhook", spec, spec), "allowed");
  EXPECT_FALSE(review("mutate", "skyhook", spec, spec).as_object().contains("patch"));
}

TEST_F(Admission, RefusesABadGroupNameThoughTheSpecIsUnchanged) {
  const auto change = [&](std::string_view before, std::string_view after) {
    json::object request{{"uid", "7"}, {"operation", "UPDATE"}};
    for (const auto& [key, group] : {std::pair("oldObject", before), std::pair("object", after)}) {
      request[key] = parse_yaml(manifest("skyhook", "demo", with_package("version: 1.0.0"))).value().at(0);
      object_at(request, {key, "metadata", "annotations"})["refit.dev/interrupt-group"] = group;
    }
    return call({"POST", "/validate-skyhook-nvidia-com-v1alpha1-skyhook", "",
                 to_text(json::object{{"request", request}})})
        .body;
  };
  EXPECT_THAT(change("boot", "a b"), HasSubstr("name one group"));
  EXPECT_THAT(change("a b", "a b"), HasSubstr(R"("allowed":true)"));
  EXPECT_THAT(change("a b", ""), HasSubstr(R"("allowed":true)"));
}

TEST_F(Admission, APolicyMustExistAndStayWhileItIsNamed) {
  const std::string policy = "default: {budget: {count: 1}}";
  EXPECT_THAT(verdict("skyhook", {}, "deploymentPolicy: demo"),
              HasSubstr("deploymentPolicy \"demo\" not found"));
  world.apply(manifest("DeploymentPolicy", "demo", policy));
  EXPECT_EQ(verdict("skyhook", {}, "deploymentPolicy: demo"), "allowed");

  world.apply(manifest("Skyhook", "c", "deploymentPolicy: other"));
  EXPECT_EQ(verdict("deploymentpolicy", policy, {}), "allowed");
  for (const char* name : {"b", "a"}) world.apply(manifest("Skyhook", name, "deploymentPolicy: demo"));
  EXPECT_THAT(verdict("deploymentpolicy", policy, {}), HasSubstr("still referenced by 2 Skyhook(s): [a b]"));
  world.patch(sim::skyhooks, "a", "metadata: {annotations: {refit.dev/superseded: 'true'}}");
  world.patch(sim::skyhooks, "b", "metadata: {annotations: {refit.dev/superseded: 'false'}}");
  EXPECT_THAT(verdict("deploymentpolicy", policy, {}), HasSubstr("still referenced by 1 Skyhook(s): [b]"));
}

TEST_F(Admission, RemovingAPackageWaitsForTheSelectedNodesOnly) {
  add_node("unselected", "cpu", installed);
  add_node("clean", "gpu", "{}");
  EXPECT_EQ(verdict("skyhook", removable, ""), "allowed");
  add_node("behind", "gpu", installed);
  EXPECT_THAT(verdict("skyhook", removable, ""),
              AllOf(HasSubstr("uninstall.enabled=true"), HasSubstr("node behind")));
}

TEST_F(Admission, AnotherVersionOfThePackageCountsAsInstalled) {
  add_node("behind", "gpu", installed);
  const auto leaving = with_package("version: 2.0.0, uninstall: {enabled: true, apply: true}");
  EXPECT_THAT(verdict("skyhook", leaving, ""), HasSubstr("node behind"));
  EXPECT_THAT(verdict("skyhook", leaving, with_package("version: 0.9.0")), HasSubstr("node behind"));
  EXPECT_EQ(verdict("skyhook", leaving, with_package("version: 1.0.0")), "allowed");
}

TEST_F(Admission, UnreadableNodeStateDoesNotCountAsGone) {
  add_node("odd", "gpu", "{broken");
  EXPECT_THAT(verdict("skyhook", removable, ""), HasSubstr("of node odd cannot be read"));
}

TEST_F(Admission, WarnsOfACancelledUninstall) {
  const json::value answer =
      review("validate", "skyhook", with_package("version: 1.0.0, uninstall: {enabled: true, apply: true}"),
             removable);
  EXPECT_TRUE(JsonView(answer)["allowed"].boolean());
  EXPECT_THAT(JsonView(answer)["warnings"].strings(), testing::ElementsAre(HasSubstr("uninstall cancelled")));
}

TEST_F(Admission, RefusesWhatItCannotCheck) {
  connection.inject([](const kube::Request&) { return sim::Fault::refuse(403); });
  EXPECT_THAT(verdict("skyhook", removable, ""), HasSubstr("cannot read nodes"));
  connection.kill();
  EXPECT_THAT(verdict("skyhook", {}, "deploymentPolicy: demo"), HasSubstr("no answer in 9s"));
}

TEST_F(Admission, DeepManagedFieldsDoNotStopAReview) {
  const std::string body =
      fmt::format(R"({{"request":{{"uid":"7","object":{{"metadata":{{"managedFields":{}{}}}}}}}}})",
                  std::string(5000, '['), std::string(5000, ']'));
  EXPECT_THAT(call({"POST", "/validate-skyhook-nvidia-com-v1alpha1-skyhook", "", body}).body,
              HasSubstr(R"("allowed":true)"));
}

TEST_F(Admission, ARefusalIsCutToFourKibibytes) {
  EXPECT_EQ(verdict("skyhook", {}, "deploymentPolicy: " + std::string(10'000, 'x')).size(), 4096U);
}

TEST_F(Admission, RejectsWhatIsNotAReview) {
  const std::string path = "/mutate-skyhook-nvidia-com-v1alpha1-deploymentpolicy";
  EXPECT_EQ(call({"POST", "/other"}).status, 404);
  EXPECT_EQ(call({"GET", path}).status, 405);
  EXPECT_EQ(call({"POST", path, "", "{"}).status, 400);
  EXPECT_EQ(call({"POST", path, "", R"({"request":{}})"}).status, 400);
}

}  // namespace
}  // namespace refit::op
