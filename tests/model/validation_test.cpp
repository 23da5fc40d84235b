#include "kinds/packages/api/validation.hpp"

#include "base/text.hpp"
#include "model/maintenance_policy.hpp"
#include "objects.hpp"

namespace refit::packages {
namespace {

using namespace model;

struct Rule {
  std::string input;
  std::string_view message;  // Empty if the input is valid.
};

void expect_verdict(const std::string& problem, const Rule& rule) {
  EXPECT_EQ(problem.empty(), rule.message.empty()) << rule.input << ": " << problem;
  EXPECT_THAT(problem, HasSubstr(rule.message)) << rule.input;
}

Skyhook skyhook_with(std::string_view spec, std::string_view name = "demo") {
  return Skyhook::from_json(object_of(fmt::format("metadata: {{name: {}}}, spec: {{{}}}", name, spec)));
}

std::string package_with(std::string_view fields, std::string_view name = "aa") {
  auto package = object_of("version: 2.0.0, image: example.com/aa");
  apply_merge_patch(package, object_of(fields));
  return fmt::format("packages: {{{}: {}}}", name, to_text(package));
}

std::string resources(std::string_view amounts) {
  auto all = object_of("cpuRequest: 1, cpuLimit: 2, memoryRequest: 1Gi, memoryLimit: 2Gi");
  apply_merge_patch(all, object_of(amounts));
  return package_with("resources: " + to_text(all));
}

TEST(Validation, EachRuleOfASkyhookNamesItsField) {
  const std::vector<Rule> rules{
      {"", ""},
      {"interruptionBudget: {count: 1, percent: 5}",
       "spec.interruptionBudget: both percent and count can not be set at the same time"},
      {"deploymentPolicy: p, interruptionBudget: {}", ""},
      {"deploymentPolicy: p, interruptionBudget: {count: 0}",
       "deploymentPolicy and interruptionBudget are mutually exclusive"},
      {"nodeSelectors: {matchExpressions: [{key: a, operator: In}]}", "node selectors are not valid"},
      {"podNonInterruptLabels: {matchLabels: {'a b': c}}", "spec.podNonInterruptLabels is not valid"},
      {"drainConfig: {timeout: -1s}", "spec.drainConfig.timeout must be greater than or equal to 0"},
      {"drainConfig: {gracePeriod: soon}", "spec.drainConfig.gracePeriod"},
      {package_with("name: aa, version: v1.2, image: 'registry:5000/aa:bogus'"), ""},
      {package_with("name: bb"), "Do not explicitly set the name"},
      {package_with("", "a"), "package name [a] is not valid"},
      {package_with("", "aa1"), "package name [aa1] is not valid"},
      {package_with("", std::string(43, 'a')), ""},
      {package_with("", std::string(44, 'a')), "is not valid"},
      {package_with("version: 01.2.3"), "spec.packages.aa: version string for aa is invalid"},
      {package_with("version: 1.2-rc"), "version string for aa is invalid"},
      {package_with("version: 1.2.3+build"), "version has a \"+\""},
      {package_with("version: 1.2.3-" + std::string(54, 'x')), ""},
      {package_with("version: 1.2.3-" + std::string(55, 'x')), "must together make a label value"},
      {package_with("image: 'aa@sha256:ab'"), "move it to containerSHA"},
      {package_with("", "root-mount"), ""},
      {package_with("configMap: {k: v}", "root-mount"), "cannot be called root-mount"},
      {package_with("configMap: {../k: v}"), "is not a file name"},
      {package_with("configMap: {a.conf: v}, configInterrupts: {'*.conf': {type: noop}}"), ""},
      {package_with("configMap: {a.conf: v}, configInterrupts: {'*.sh': {type: noop}}"),
       "does not match any configMap keys"},
      {package_with("configInterrupts: {k: {type: noop}}"), "config interrupt for key that doesn't exist"},
      {package_with("gracefulShutdown: '5'"), "gracefulShutdown"},
      {package_with("uninstall: {apply: true}"), "uninstall.apply requires uninstall.enabled"},
      {package_with("dependsOn: {bb: ''}"), "DependsOn version is empty for [bb]"},
      {package_with("dependsOn: {bb: 1.0.0}"), "graph is not valid, missing:"},
      {package_with("dependsOn: {aa: '2.0'}"), "graph is not valid, missing:"},
      {package_with("dependsOn: {aa: 2.0.0}"), "forms a cycle"},
      {resources(""), ""},
      {resources("cpuLimit: null"), "all of cpuRequest, cpuLimit, memoryRequest, memoryLimit must be set"},
      {resources("cpuLimit: 999m"), "must be >= cpuRequest"},
      {resources("memoryLimit: 1G"), "must be >= memoryRequest"},
      {resources("cpuRequest: -1"), "all resource values must be positive"},
  };
  for (const auto& rule : rules) expect_verdict(skyhook_with(rule.input).problem, rule);
}

TEST(Validation, ASkyhooksNameMustFitInANodesAnnotationKeys) {
  EXPECT_EQ(skyhook_with("", std::string(53, 'x')).problem, "");
  EXPECT_THAT(skyhook_with("", std::string(54, 'x')).problem, HasSubstr("metadata.name"));
}

TEST(Validation, ConfigPatternsAreLimitedInNumberAndLength) {
  const auto problem_with = [](std::size_t shortest, std::size_t longest) {
    std::vector<std::string> rules;
    for (std::size_t size = shortest; size <= longest; ++size)
      rules.push_back(fmt::format("? '{}' : {{type: noop}}", std::string(size, '*')));
    json::value object = object_of(fmt::format("spec: {{{}}}", package_with("configMap: {k: v}")));
    object.at("spec").at("packages").at("aa").as_object()["configInterrupts"] = object_of(join(rules, ", "));
    return Skyhook::from_json(object).problem;
  };
  EXPECT_EQ(problem_with(1, 256), "");
  EXPECT_THAT(problem_with(1, 257), HasSubstr("configInterrupts: has over 256 patterns"));
  EXPECT_EQ(problem_with(1024, 1024), "");
  EXPECT_THAT(problem_with(1025, 1025), HasSubstr("use at most 1024 bytes"));
}

TEST(Validation, ALongValueDoesNotMakeALongRefusal) {
  const std::string huge(900, 'x');
  for (const std::string& spec :
       {package_with("", huge), package_with("name: " + huge), package_with("gracefulShutdown: " + huge),
        package_with(fmt::format("dependsOn: {{{0}: {0}}}", huge))}) {
    EXPECT_THAT(skyhook_with(spec).problem.size(), testing::AllOf(testing::Gt(0U), testing::Lt(400U)))
        << spec;
  }
}

TEST(Validation, AnUpdateMayNotStrandAnInstalledPackage) {
  struct Update {
    std::string_view old_uninstall;
    bool gone;
    Rule rule;
  };
  const auto lowered = package_with("version: 1.0.0");
  const std::vector<Update> updates{
      {"", false, {"", ""}},
      {"", false, {lowered, ""}},
      {"enabled: true", false, {package_with("version: 3.0.0"), ""}},
      {"enabled: true", false, {"", "wait for completion before removing from spec"}},
      {"enabled: true", true, {"", ""}},
      {"enabled: true", true, {lowered, "set uninstall.apply=true first"}},
      {"enabled: true, apply: true", false, {lowered, "uninstall has not yet completed"}},
      {"enabled: true, apply: true", true, {lowered, ""}},
      {"enabled: true, apply: true", false, {package_with(""), "package \"aa\": uninstall cancelled"}},
  };
  for (const auto& update : updates) {
    const auto before = skyhook_with(package_with(fmt::format("uninstall: {{{}}}", update.old_uninstall)));
    const auto verdict = check_skyhook_update(before, skyhook_with(update.rule.input),
                                              [&](const Package&) { return update.gone; });
    expect_verdict(verdict ? join(*verdict, "") : verdict.error().message, update.rule);
    EXPECT_EQ(verdict.has_value(), update.rule.message.empty() || update.rule.message.contains("cancelled"));
  }
}

TEST(Validation, EachRuleOfADeploymentPolicyNamesItsPart) {
  const auto with = [](std::string_view first, std::string_view second = "name: b, selector: {}") {
    return fmt::format(
        "default: {{budget: {{count: 1}}, strategy: {{fixed: {{}}}}}}, "
        "compartments: [{{{}}}, {{budget: {{count: 1}}, {}}}]",
        first, second);
  };
  const std::string valid = "name: a, budget: {percent: 5}, selector: {matchLabels: {k: v}}";
  const std::vector<Rule> rules{
      {with(valid), ""},
      {"default: {strategy: {fixed: {}}}", "default budget: exactly one of percent or count must be set"},
      {"default: {budget: {count: 1}, strategy: {}}",
       "default strategy: exactly one of fixed, linear, or exponential must be set"},
      {with("name: a, budget: {count: 1, percent: 5}"),
       "compartment \"a\" budget: percent and count are mutually exclusive"},
      {with(valid + ", strategy: {fixed: {}, linear: {}}"), "compartment \"a\" strategy: exactly one of"},
      {with("name: __default__"), "is reserved"},
      {with(valid, "name: a"), "is not unique"},
      {with(valid, "name: b, selector: {matchLabels: {k: '-'}}"), "has invalid selector"},
      {with(valid, "name: b, selector: {matchLabels: {k: v}}"),
       "has identical selector to compartment \"a\""},
  };
  for (const auto& rule : rules) {
    expect_verdict(DeploymentPolicy::from_json(object_of("spec: {" + rule.input + "}")).problem, rule);
  }
  EXPECT_THAT(check_policy_deletion("p", {"b", "a"}).error().message,
              HasSubstr("still referenced by 2 Skyhook(s): [a b]"));
}

TEST(Validation, EachRuleOfAMaintenancePolicyNamesItsField) {
  const std::vector<Rule> rules{
      {"maxUnavailable: 100%, release: {soak: 0s}", ""},
      {"maxUnavailable: 101%", "spec.maxUnavailable"},
      {"maxUnavailable: -1", "spec.maxUnavailable"},
      {"nodeSelector: {matchExpressions: [{key: a, operator: Near}]}", "spec.nodeSelector"},
      {"windows: [{start: '24:00', end: '01:00'}]", "spec.windows[0]: start"},
      {"windows: [{start: '00:00', end: '01:00', days: [Monday]}]", "spec.windows[0]: days"},
      {"windows: [{start: '00:00', end: '01:00', weeksOfMonth: [0]}]", "spec.windows[0]: weeksOfMonth"},
      {"blackouts: [{from: '2026-01-02T00:00:00Z', until: '2026-01-01T00:00:00Z'}]",
       "spec.blackouts[0]: until"},
      {"drain: {timeout: -1m}", "spec.drain.timeout"},
      {"drain: {onTimeout: Force}", "spec.drain.onTimeout"},
      {"drain: {fitCheck: Maybe}", "spec.drain.fitCheck"},
      {"release: {soak: long}", "spec.release.soak"},
  };
  for (const auto& rule : rules) {
    expect_verdict(MaintenancePolicy::from_json(object_of("spec: {" + rule.input + "}")).problem, rule);
  }
}

}  // namespace
}  // namespace refit::packages
