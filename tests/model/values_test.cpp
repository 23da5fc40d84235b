#include "kinds/packages/api/deployment_policy.hpp"
#include "kinds/packages/api/package.hpp"
#include "model/names.hpp"
#include "model/pod.hpp"
#include "model/selector.hpp"
#include "model/taint.hpp"
#include "objects.hpp"

namespace refit::packages {
namespace {

using namespace model;

TEST(Selectors, TheTextFormMatchesAsKubectlsDoes) {
  const StringMap labels{{"pool", "gpu"}, {"example.com/empty", ""}};
  for (const auto* text : {"", "pool", "pool=gpu", "pool == gpu", "zone!=a", "!zone",
                           "pool in (cpu, gpu),zone notin (a)", "example.com/empty="}) {
    EXPECT_TRUE(Selector::parse(text).value().matches(labels)) << text;
  }
  for (const auto* text :
       {"zone", "!pool", "pool!=gpu", "pool=gpu,zone=a", "zone in (a)", "pool notin (gpu)"}) {
    EXPECT_FALSE(Selector::parse(text).value().matches(labels)) << text;
  }
  for (const auto* text : {"=a", "a=b=c", "a in (b", "a b", "a=-", "Example.com/a"}) {
    EXPECT_FALSE(Selector::parse(text).has_value()) << text;
  }
}

TEST(Selectors, BothFormsGiveTheSameValueInAnyOrder) {
  const auto object = object_of(
      "matchLabels: {a: b}, matchExpressions: [{key: c, operator: NotIn, values: [e, d]}, {key: f, operator: "
      "Exists}]");
  EXPECT_TRUE(Selector::from_json(object).value() == Selector::parse("f,c notin (d,e),a=b").value());
}

TEST(Selectors, TheirTextReadsBackTheSame) {
  for (const auto* text : {"", "a=b,c!=d,e,!f,g in (h,i),j notin (k,l)", "example.com/empty="})
    EXPECT_EQ(Selector::parse(text).value().text(), text);
}

TEST(Selectors, OneThatMatchesNoNodeIsQuoted) {
  EXPECT_EQ(matches_no_node(Selector::parse("pool=gup").value()),
            R"(the node selector "pool=gup" matches no node)");
  EXPECT_EQ(matches_no_node({}), "the cluster has no node");
}

TEST(Names, ASafeNameIsCutAndEndsInTheHashOfTheWhole) {
  EXPECT_EQ(safe_name(63, {"demo", "tuning", "1.2.3", "apply", "node-a.example"}),
            "demo-tuning-1-2-3-apply-node-a-example-cd5b1fd2");
  EXPECT_EQ(safe_name(63, {"demo", "interrupt", "restartAllServices", "node-a.example"}),
            "demo-interrupt-restartallservices-node-a-example-42eadd8b");
  EXPECT_EQ(safe_name(63, {"simple-update-skyhook", "jackie-chan", "2024.7.7-test", "config", "kind-worker"}),
            "simple-update-skyhook-jackie-chan-2024-7-7-test-config-4772103e");
}

TEST(Names, TheAutoTaintKeyIsValidForAnyTaintKey) {
  for (std::size_t length = 1; length < 63; ++length) {
    const auto key = skyhook_api.auto_taint(std::string(length, 'a') + ".com/not-ready");
    EXPECT_TRUE(is_label_key(key)) << key;
  }
}

TEST(Images, OnlyATagAfterTheLastSlashIsDropped) {
  EXPECT_EQ(without_tag("aa:1"), "aa");
  EXPECT_EQ(without_tag("registry.local:5000/aa"), "registry.local:5000/aa");
  EXPECT_EQ(without_tag("registry.local:5000/team/aa:1"), "registry.local:5000/team/aa");
}

TEST(Globs, MatchTheWholeKey) {
  for (const auto* pattern : {"a.conf", "*", "*.conf", "?.conf", "[a-c].*", "[^b].*", R"(a\.conf)"}) {
    EXPECT_TRUE(glob_matches(pattern, "a.conf")) << pattern;
  }
  for (const auto* pattern : {"a", "*.CONF", "{a,b}.conf", "[a*", R"(*\)", R"(\*)", "[^a].*"}) {
    EXPECT_FALSE(glob_matches(pattern, "a.conf")) << pattern;
  }
}

TEST(Budgets, APercentageRoundsDownInIntegersToAtLeastOne) {
  EXPECT_EQ(Budget{.percent = 29}.ceiling(100), 29);
  EXPECT_EQ(Budget{.percent = 33}.ceiling(6), 1);
  EXPECT_EQ(Budget{.percent = 1}.ceiling(6), 1);
  EXPECT_EQ(Budget{.percent = 50}.ceiling(0), 0);
  EXPECT_EQ(Budget{.count = 9}.ceiling(6), 9);
}

TEST(Taints, ATolerationMustAgreeInWhatItNames) {
  const auto taint = Taint::parse("gpu=yes:NoSchedule").value();
  EXPECT_TRUE(tolerated(taint, {{.op = "Exists"}}));
  EXPECT_TRUE(tolerated(taint, {{.key = "gpu", .value = "yes"}}));
  EXPECT_FALSE(tolerated(
      taint, {{.key = "gpu"}, {.key = "cpu", .op = "Exists"}, {.op = "Exists", .effect = "NoExecute"}}));
  EXPECT_FALSE(Taint::parse("gpu:NoSchedule-").has_value());
}

TEST(Taints, GtAndLtCompareTheTaintsValueAsAWholeNumber) {
  const auto holds = [](const char* value, const char* op, const char* bound) {
    return tolerated({"sla", value, "NoSchedule"}, {{"sla", op, bound}});
  };
  EXPECT_TRUE(holds("1000", "Gt", "950"));
  EXPECT_TRUE(holds("0", "Gt", "-1"));
  EXPECT_TRUE(holds("95", "Lt", "100"));
  EXPECT_FALSE(holds("950", "Gt", "950") || holds("950", "Lt", "950") || holds("1000", "Lt", "950"));
  for (const auto* odd : {"", "high", "0999", "+999", "-0", "999.5", "99999999999999999999"})
    EXPECT_FALSE(holds(odd, "Gt", "-1") || holds("-1", "Lt", odd)) << odd;
}

}  // namespace
}  // namespace refit::packages
