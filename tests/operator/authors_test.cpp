#include <gtest/gtest.h>

#include "base/yaml.hpp"
#include "operator/webhooks.hpp"

namespace refit::op {
namespace {

// The annotations that the patch sets, or null if there is no patch.
json::value stamped(std::string_view objects) {
  const auto request =
      parse_yaml(fmt::format("{{uid: '1', userInfo: {{username: ada}}, {}}}", objects)).value().at(0);
  const auto review = parse_json(stamp_author(request).body).value();
  const auto patch = JsonView(review)["response"]["patch"];
  return patch ? parse_json(base64_decode(patch.text()).value()).value().at(0).at("value") : json::value();
}

json::value by(std::string_view user) { return json::object{{"refit.dev/changed-by", user}}; }

TEST(Authors, WhoeverWritesTheSpecIsNamedWhateverTheyClaim) {
  EXPECT_EQ(stamped("object: {spec: {a: 1}}"), by("ada"));
  EXPECT_EQ(stamped("object: {metadata: {annotations: {refit.dev/changed-by: bob}}, spec: {a: 2}}, "
                    "oldObject: {spec: {a: 1}}"),
            by("ada"));
}

TEST(Authors, AnyOtherWriteLeavesTheNameAsItWas) {
  const std::string old = ", oldObject: {metadata: {annotations: {refit.dev/changed-by: bob}}, spec: {a: 1}}";
  EXPECT_EQ(stamped("object: {metadata: {annotations: {refit.dev/changed-by: bob}}, spec: {a: 1}}" + old),
            json::value());
  EXPECT_EQ(stamped("object: {metadata: {annotations: {refit.dev/changed-by: eve}}, spec: {a: 1}}" + old),
            by("bob"));
  EXPECT_EQ(stamped("object: {spec: {a: 1}}" + old), by("bob"));
  EXPECT_EQ(stamped("object: {metadata: {annotations: {refit.dev/changed-by: eve}}}, oldObject: {}"),
            json::object());
}

}  // namespace
}  // namespace refit::op
