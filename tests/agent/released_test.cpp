#include "commands.hpp"

namespace refit::agent::test {
namespace {

// Today's agent on a host that a released one left: see tests/released/b1c2980/README.md.
class ReleasedHost : public Commands {
 protected:
  void SetUp() override {
    Commands::SetUp();
    if (IsSkipped()) return;
    fs::copy(REFIT_SOURCE_DIR "/tests/released/b1c2980/host", host("/"), fs::copy_options::recursive);
    boot("second-boot", 7);
    program("reboot", "kill -TERM $PPID");
    environment["SKYHOOK_ROOT_DIR"] = "/var/lib/skyhook/fleet";
  }

  [[nodiscard]] Finished for_package(std::string_view name, const std::string& mode,
                                     std::string_view interrupt = "") {
    environment["SKYHOOK_RESOURCE_ID"] = fmt::format("fleet-uid-2_{}_1.0.0", name);
    std::vector<std::string> arguments{mode, "/root",
                                       fmt::format("/var/lib/skyhook/fleet/{}-1.0.0-uid-2", name)};
    if (!interrupt.empty()) arguments.push_back(base64_encode(interrupt));
    return agent(arguments);
  }
  [[nodiscard]] Finished reboot_for(std::string_view name) {
    return for_package(name, "interrupt", R"({"type":"node_restart"})");
  }
};

TEST_F(ReleasedHost, RepeatsNothingOfAFinishedPackage) {
  EXPECT_THAT(for_package("demo", "apply"), Exits(0));
  EXPECT_THAT(for_package("demo", "apply-check"), Exits(0));
  EXPECT_THAT(reboot_for("demo"), Exits(0));
  EXPECT_EQ(trace(), "");
}

TEST_F(ReleasedHost, GoesOnWithAStageAtTheStepThatFailed) {
  write(host("/compiler"), "");
  EXPECT_THAT(for_package("driver", "apply"), Exits(0));
  EXPECT_THAT(for_package("driver", "apply-check"), Exits(0));
  EXPECT_EQ(trace(), "build\n");
}

TEST_F(ReleasedHost, UpgradesFromTheVersionInItsHistory) {
  environment["SKYHOOK_RESOURCE_ID"] = "fleet-uid-3_demo_2.0.0";
  script("upgrade.sh", "echo $PREVIOUS_VERSION >>/trace");
  script("check.sh", "true");
  configure({{"upgrade", list(step("upgrade.sh", {{"upgrade_step", true}}))},
             {"upgrade-check", list(step("check.sh", {{"upgrade_step", true}}))}},
            {{"package_version", "2.0.0"}});
  EXPECT_THAT(run("upgrade"), Exits(0));
  EXPECT_THAT(run("upgrade-check"), Exits(0));
  EXPECT_EQ(trace(), "1.0.0\n");
}

TEST_F(ReleasedHost, RestartsOnlyTheServiceThatGaveNoResult) {
  program("systemctl");
  EXPECT_THAT(for_package("runtime", "interrupt", R"({"type":"service_restart","services":["a","b"]})"),
              Exits(0));
  EXPECT_THAT(trace(), MatchesRegex("(systemctl show [^\n]*\n)*systemctl restart b\n"));
}

TEST_F(ReleasedHost, TakesOrderedRebootsAsDoneInTheNextBoot) {
  boot("third-boot", 7);
  EXPECT_THAT(reboot_for("kernel"), Exits(0));
  request["task"] = "rebooting";
  EXPECT_THAT(ask_again(R"({"reboot":{}})"), Succeeds());
  EXPECT_EQ(trace(), "");
}

TEST_F(ReleasedHost, DoesNotTakeThemAsDoneInTheSameBoot) {
  EXPECT_THAT(reboot_for("kernel"), Exits(terminated));
  request["task"] = "rebooting";
  EXPECT_THAT(agent(arguments_for(R"({"reboot":{}})")), Exits(terminated));
  EXPECT_EQ(trace(), "reboot\nreboot\n");
}

TEST_F(ReleasedHost, AnswersFromItsJournalAndRunsOnlyANewAttempt) {
  program("work");
  const Answer finished = ask_again(exec({"work"}));
  EXPECT_THAT(finished, Succeeds());
  EXPECT_EQ(finished.output, "worked\n");
  EXPECT_EQ(ask(exec({"work"})).outcome, Outcome::Interrupted);
  EXPECT_EQ(trace(), "");

  request["attempt"] = 2;
  EXPECT_THAT(ask_again(exec({"work"})), Succeeds());
  EXPECT_EQ(trace(), "work\n");
}

}  // namespace
}  // namespace refit::agent::test
