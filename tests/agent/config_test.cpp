#include "agent/config.hpp"

#include "agent/marker.hpp"
#include "base/encoding.hpp"
#include "base/file.hpp"
#include "node.hpp"

namespace refit::agent::test {
namespace {

using testing::IsEmpty;

ConfigReport judge(std::string_view text) {
  return parse_config(text, [](const std::string& file) { return !file.contains("absent"); });
}

json::object apply_with(const json::object& changes = {}) {
  return {{"apply", list(step("a.sh", changes))}, {"apply-check", list(step("a_check.sh"))}};
}

auto has_one_fault(const std::string& start) {
  return testing::Field(&ConfigReport::faults, ElementsAre(StartsWith(start)));
}

TEST(Config, ReadsEveryKeyOfAStep) {
  const auto report = judge(config_text(apply_with({{"path", "sub/./a.sh"},
                                                    {"arguments", list("x", "env:Y")},
                                                    {"returncodes", list(0, 2)},
                                                    {"env", json::object{{"A", "b"}}},
                                                    {"on_host", false},
                                                    {"idempotence", true},
                                                    {"requires_interrupt", true}}),
                                        {{"root_dir", "/"}}));
  ASSERT_THAT(report.faults, IsEmpty());
  const Script& read = report.config.scripts({Stage::Apply, false}).front();
  EXPECT_EQ(read.file(), "skyhook_dir/sub/a.sh");
  EXPECT_THAT(read.arguments, ElementsAre("x", "env:Y"));
  EXPECT_THAT(read.success_codes, ElementsAre(0, 2));
  EXPECT_EQ(read.environment, (StringMap{{"A", "b"}}));
  EXPECT_FALSE(read.on_host);
  EXPECT_TRUE(read.always_runs);
}

TEST(Config, ReportsEveryFaultAtOnce) {
  const auto report = judge(config_text(apply_with({{"on_host", "yes"}, {"path", "absent.sh"}}),
                                        {{"package_version", "v1"}, {"schema_version", nullptr}}));
  EXPECT_THAT(report.faults, ElementsAre(R"(schema_version: is missing; it must be "v1")",
                                         R"(package_version: must be a version like "1.2.3", not "v1")",
                                         "modes.apply[0].path: the package has no file skyhook_dir/absent.sh",
                                         R"(modes.apply[0].on_host: must be true or false, not "yes")"));
}

TEST(Config, NamesTheFaultyKeyOfAStep) {
  const std::vector<std::pair<std::string, json::value>> mistakes{
      {"name", "a b"},
      {"name", ""},
      {"name", nullptr},
      {"path", "../../x.sh"},
      {"path", "a/../../.."},
      {"path", json::string(std::string_view("a\0b", 3))},
      {"arguments", "x"},
      {"arguments", list(1)},
      {"returncodes", list()},
      {"returncodes", list("0")},
      {"returncodes", 0},
      {"idempotence", nullptr},
      {"upgrade_step", true},
      {"timeout", 5},
      {"env", json::object{{"A", 1}}},
      {"env", json::object{{"A=B", "c"}}}};
  for (const auto& [key, value] : mistakes) {
    EXPECT_THAT(judge(config_text(apply_with({{key, value}}))), has_one_fault("modes.apply[0]." + key));
  }
}

TEST(Config, RefusesANameThatWouldLeaveItsDirectory) {
  for (const char* name : {"", ".", "..", "a/b"}) {
    EXPECT_THAT(judge(config_text(apply_with(), {{"package_name", name}})), has_one_fault("package_name"));
  }
}

TEST(Config, TakesOnlyStrictVersions) {
  const auto with = [](const char* text) {
    return judge(config_text(apply_with(), {{"package_version", text}}));
  };
  for (const char* good : {"0.0.0", "1.2.3-rc.1", "1.2.3-0a+build.007"})
    EXPECT_THAT(with(good).faults, IsEmpty());
  for (const char* bad : {"1.2", "v1.2.3", "01.2.3", "1.2.3-01", "1.2.3+", "1.2.3\n"}) {
    EXPECT_THAT(with(bad), has_one_fault("package_version")) << bad;
  }
}

TEST(Config, RefusesModesThatDoNotAddUp) {
  const json::array steps = list(step("a.sh"));
  EXPECT_THAT(judge(config_text({{"apply", list()}})), has_one_fault("modes: has no steps"));
  EXPECT_THAT(judge(config_text({{"apply-check", steps}})), has_one_fault("modes: has only check modes"));
  EXPECT_THAT(judge(config_text({{"config", steps}})), has_one_fault("modes.config-check: needs a step"));
  EXPECT_THAT(judge(config_text({{"apply", steps}, {"apply-check", steps}, {"install", steps}})),
              has_one_fault("modes.install: is not a mode"));
  const json::array upgrade = list(step("a.sh", {{"upgrade_step", true}, {"arguments", list("x")}}));
  EXPECT_THAT(judge(config_text({{"upgrade", upgrade}, {"upgrade-check", steps}})),
              has_one_fault("modes.upgrade[0].arguments: must be empty"));
}

TEST(Config, AllowsALoneCheckModeAnInterruptModeAndAStepFromTheConfigMap) {
  json::object modes = apply_with({{"path", "../configmaps/a.sh"}});
  modes["post-interrupt-check"] = modes["interrupt"] = list(step("b.sh"));
  EXPECT_THAT(judge(config_text(modes)).faults, IsEmpty());
}

TEST(Config, WarnsOfAStepThatNoCheckIsNamedAfter) {
  EXPECT_THAT(judge(config_text(apply_with())).warnings, IsEmpty());
  EXPECT_THAT(judge(config_text(apply_with({{"path", "b.sh"}}))).warnings,
              ElementsAre("modes.apply-check: has no b_check.sh to check b.sh"));
}

TEST(Config, ReadsAFileSavedOnWindows) {
  EXPECT_THAT(judge("\xEF\xBB\xBF" + config_text(apply_with()) + "\r\n").faults, IsEmpty());
}

TEST(Config, RefusesWhatIsNotAJsonObject) {
  EXPECT_THAT(judge("{\n  \"a\": 1,\n}").faults, ElementsAre(HasSubstr("line 3, column 1")));
  EXPECT_THAT(judge("[]"), has_one_fault("must be an object"));
  EXPECT_THAT(judge(std::string(100'000, '[')), has_one_fault("not valid JSON"));
}

TEST(Config, EveryExampleIsFlawless) {
  for (const char* name : {"scripts", "service-settings", "reboot"}) {
    const fs::path package = fs::path(REFIT_SOURCE_DIR) / "examples" / name / "package";
    const auto report = parse_config(read_file(package / "config.json", max_config_bytes).value(),
                                     [&](const std::string& file) { return fs::exists(package / file); });
    EXPECT_THAT(report.faults, IsEmpty()) << name;
    EXPECT_THAT(report.warnings, IsEmpty()) << name;
  }
}

std::string flag_for(std::vector<std::string> arguments, std::vector<std::int64_t> codes = {0}) {
  return flag_name({.path = "a.sh", .arguments = std::move(arguments), .success_codes = std::move(codes)});
}

TEST(FlagName, IsTheOneThatSkyhooksAgentWrites) {
  EXPECT_EQ(flag_for({}), "a.sh_W11fWzBd");
  EXPECT_EQ(flag_for({"apply"}), "a.sh_WydhcHBseSddX1swXQ==");
  EXPECT_EQ(flag_for({"a b", "it's"}, {0, 2}), "a.sh_WydhIGInLCAiaXQncyJdX1swLCAyXQ==");
  EXPECT_EQ(flag_for({"???"}), "a.sh_Wyc/Pz8nXV9bMF0=");
}

TEST(FlagName, EscapesAsPythonDoes) {
  EXPECT_EQ(flag_for({"'\"\\\t\n\r\x01\x7f", "é€\u00a0\u200b\U000e0001"}),
            "a.sh_" + base64_encode(R"(['\'"\\\t\n\r\x01\x7f', 'é€\xa0\u200b\U000e0001']_[0])"));
}

TEST(FlagName, IsHashedWhenNoFileCouldHaveIt) {
  const std::string fits(178, 'x');
  EXPECT_THAT(flag_for({fits}), SizeIs(253));
  EXPECT_EQ(flag_for({fits + "x"}), "a.sh_" + sha256_hex("['" + fits + "x']_[0]"));
}

}  // namespace
}  // namespace refit::agent::test
