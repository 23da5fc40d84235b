#include "node.hpp"

namespace refit::agent::test {
namespace {

using CommandLine = OnANode;

TEST_F(CommandLine, PrintsTheVersion) { EXPECT_THAT(agent({"--version"}).out, MatchesRegex("v[0-9.]+\n")); }

TEST_F(CommandLine, TakesTheOldFormWithoutARootMount) {
  one_step("apply", "echo ran >/trace");
  EXPECT_THAT(agent({"apply", "/package/"}), Exits(0));
  EXPECT_EQ(trace(), "ran\n");
}

TEST_F(CommandLine, RefusesMistakesInOneLine) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{}, "usage"},
      {{"install", "/root", "/package"}, R"(unknown mode "install")"},
      {{"apply"}, "usage"},
      {{"apply", "/root", "/package", "more"}, "usage"},
      {{"interrupt", "/package"}, "usage"},
      {{"apply", "/root", "package"}, "the copy directory must be an absolute path"},
      {{"apply", "/absent", "/package"}, "cannot enter the host's root at /absent"},
      {{"apply", "/root", "/absent"}, "the host has no /absent"}};
  for (const auto& [arguments, reason] : mistakes) {
    const Finished result = agent(arguments);
    EXPECT_THAT(result, Exits(1));
    EXPECT_THAT(termination_message(), StartsWith(reason));
    EXPECT_EQ(result.err, termination_message() + "\n");
  }
}

TEST_F(CommandLine, TakesAConfigUpToItsLimit) {
  one_step("config", "true");
  std::string text = read(package("config.json"));
  text.resize(1 << 20, ' ');
  write(package("config.json"), text);
  EXPECT_THAT(run("config"), Exits(0));
  write(package("config.json"), text + " ");
  EXPECT_THAT(run("config"), Exits(1));
  EXPECT_THAT(termination_message(), HasSubstr("larger than the limit of 1048576 bytes"));
}

using HostFiles = OnANode;

TEST_F(HostFiles, GetRootDirWithItsModesButKeepTheirDirectories) {
  one_step("apply", "cat /etc/tool/run >/trace");
  write(package("root_dir/etc/tool/run"), "new");
  fs::permissions(package("root_dir/etc/tool/run"), fs::perms(0750));
  fs::permissions(package("root_dir/etc/tool"), fs::perms(0700));
  fs::permissions(package("root_dir/etc"), fs::perms(0777));
  fs::create_symlink("tool/run", package("root_dir/etc/link"));
  fs::permissions(host("/etc"), fs::perms(0751));
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "new");
  EXPECT_EQ(fs::status(host("/etc/tool/run")).permissions(), fs::perms(0750));
  EXPECT_EQ(fs::status(host("/etc/tool")).permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(host("/etc")).permissions(), fs::perms(0751));
  EXPECT_EQ(fs::read_symlink(host("/etc/link")), "tool/run");
}

TEST_F(HostFiles, AreReplacedAndNotWrittenThrough) {
  one_step("apply", "true");
  write(host("/etc/original"), "old");
  fs::create_hard_link(host("/etc/original"), host("/etc/hard"));
  fs::create_symlink("original", host("/etc/soft"));
  write(package("root_dir/etc/hard"), "new");
  write(package("root_dir/etc/soft"), "new");
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(read(host("/etc/hard")) + read(host("/etc/soft")) + read(host("/etc/original")), "newnewold");
}

TEST_F(HostFiles, AreNotLostWhenRootDirHasAFileForADirectory) {
  one_step("apply", "true");
  write(host("/etc/tool/precious"), "");
  write(package("root_dir/etc/tool"), "");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(termination_message(), "root_dir: cannot write /etc/tool: Is a directory");
  EXPECT_THAT(names_in(host("/etc")), ElementsAre("tool"));
}

TEST_F(HostFiles, AreReachedThroughAbsoluteLinksAsTheHostWouldReachThem) {
  one_step("apply", "true");
  fs::create_directories(host("/refit-test-disk"));
  fs::create_directories(container("/refit-test-disk"));
  fs::create_symlink("/refit-test-disk", host("/data"));
  write(package("root_dir/data/file"), "");
  environment = {{"SKYHOOK_ROOT_DIR", "/data/state"}, {"SKYHOOK_LOG_DIR", "/data/logs"}};
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_THAT(names_in(host("/refit-test-disk")), ElementsAre("file", "logs", "state"));
  EXPECT_THAT(names_in(container("/refit-test-disk")), ElementsAre());
}

TEST_F(HostFiles, KeepALinkToADirectoryThatAPackagesFileWouldReplace) {
  one_step("apply", "true");
  fs::create_directories(host("/usr/tools"));
  fs::create_symlink("usr/tools", host("/tools"));
  write(package("root_dir/tools"), "");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_TRUE(fs::is_symlink(host("/tools")));
}

TEST_F(HostFiles, GetNoRootDirAndNeedNoConfigFilesAtUninstall) {
  script("a.sh", "true");
  const json::array steps = list(step("a.sh"));
  configure({{"uninstall", steps}, {"uninstall-check", steps}},
            {{"expected_config_files", list("a", "b", "c")}});
  write(package("root_dir/etc/new"), "");
  write(package("configmaps/b"), "");
  EXPECT_THAT(run("uninstall"), Exits(0));
  EXPECT_FALSE(fs::exists(host("/etc/new")));
  EXPECT_THAT(run("config"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("the package's configMap lacks a, c,"));
}

TEST_F(HostFiles, GetThePackageFromTheContainerIfTheyHaveNoCopy) {
  one_step("apply", "cat extra >/trace");
  fs::rename(host("/package"), container("/skyhook-package"));
  write(container("/etc/nvidia-bootstrap/node-files/extra"), "extra");
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "extra");
}

TEST_F(HostFiles, GetTheContainersResolverOnlyOnRequest) {
  one_step("config", "cat /etc/resolv.conf >>/trace");
  write(host("/etc/resolv.conf"), "of the host;");
  write(container("/etc/resolv.conf"), "container");
  ASSERT_THAT(run("config"), Exits(0));
  environment["COPY_RESOLV"] = "TRUE";
  ASSERT_THAT(run("config"), Exits(0));
  EXPECT_EQ(trace(), "of the host;container");
}

using Logs = OnANode;

TEST_F(Logs, HoldBothStreamsAndAreForRootAlone) {
  one_step("apply", "echo to out; echo to err >&2");
  const Finished result = run("apply");
  EXPECT_THAT(result.out, HasSubstr("\nto out\n"));
  EXPECT_EQ(result.err, "to err\n");
  const fs::path logs = host("/var/log/skyhook/demo/1.0.0");
  ASSERT_THAT(names_in(logs), ElementsAre(MatchesRegex("work\\.sh-[-0-9]{10}-[0-9]{6}\\.log")));
  const fs::path log = logs / names_in(logs).front();
  EXPECT_THAT(read(log), testing::AllOf(HasSubstr("to out\n"), HasSubstr("to err\n")));
  EXPECT_EQ(fs::status(log).permissions(), fs::perms(0600));
}

TEST_F(Logs, OfExactlyThatStepArePrunedToFive) {
  const fs::path logs = host("/var/log/skyhook/demo/1.0.0");
  for (int day = 1; day <= 5; ++day) write(logs / fmt::format("work.sh-2999-01-0{}-000000.log", day), "");
  write(logs / "work.sh-2999-01-01-000000.log.err", "");
  write(logs / "work.sh-other-2000-01-01-000000.log", "");
  one_step("apply", "echo now; exit 1");
  EXPECT_THAT(run("apply"), Exits(1));
  const auto names = names_in(logs);
  ASSERT_THAT(names, SizeIs(6));
  EXPECT_EQ(read(logs / names[0]), "now\n");
  EXPECT_EQ(names[1], "work.sh-2999-01-02-000000.log");
  EXPECT_THAT(names[5], HasSubstr("other"));
}

TEST_F(Logs, OfRunsInOneSecondAreAllKept) {
  one_step("config", "true");
  for (int count = 0; count < 3; ++count) ASSERT_THAT(run("config"), Exits(0));
  EXPECT_THAT(names_in(host("/var/log/skyhook/demo/1.0.0")), SizeIs(3));
}

TEST_F(Logs, CanBeTurnedOff) {
  environment["SKYHOOK_AGENT_WRITE_LOGS"] = "false";
  one_step("apply", "echo still shown");
  EXPECT_THAT(run("apply").out, HasSubstr("still shown"));
  EXPECT_FALSE(fs::exists(host("/var")));
}

class History : public OnANode {
 protected:
  void release(std::string_view version) const {
    script("a.sh", R"(echo "$* / $PREVIOUS_VERSION $CURRENT_VERSION" >>/trace)");
    script("a_check.sh", "true");
    configure({{"upgrade", list(step("a.sh", {{"upgrade_step", true}}))},
               {"upgrade-check", list(step("a_check.sh"))}},
              {{"package_version", version}});
  }

  // The current version, then the list.
  [[nodiscard]] std::vector<std::string> versions() const {
    const json::value history = parse_json(read(state("history/demo.json"))).value();
    std::vector<std::string> versions{JsonView(history)["current-version"].string()};
    for (const JsonView entry : JsonView(history)["history"].items())
      versions.push_back(entry["version"].string());
    return versions;
  }
};

TEST_F(History, TellsAnUpgradeWhereItComesFrom) {
  release("1.0.0");
  ASSERT_THAT(run("apply-check"), Exits(0));
  release("2.0.0");
  ASSERT_THAT(run("upgrade"), Exits(0));
  ASSERT_THAT(run("upgrade-check"), Exits(0));
  ASSERT_THAT(run("config-check"), Exits(0));
  EXPECT_EQ(trace(), "1.0.0 2.0.0 / 1.0.0 2.0.0\n");
  EXPECT_THAT(versions(), ElementsAre("2.0.0", "2.0.0", "1.0.0"));
}

TEST_F(History, RecordsAnUninstallWhichClearsTheFlagsOfEveryVersion) {
  write(state("history/demo.json"), R"({"current-version": "0.9.0", "history": [{"version": "0.9.0"}]})");
  write(state("flags/demo/0.9.0/a.sh_W11fWzBd"), "");
  write(state("flags/other/1.0.0/a.sh_W11fWzBd"), "");
  release("1.0.0");
  ASSERT_THAT(run("uninstall-check"), Exits(0));
  EXPECT_THAT(versions(), ElementsAre("uninstalled", "uninstalled", "0.9.0"));
  EXPECT_THAT(names_in(state("flags")), ElementsAre("START", "other"));
}

TEST_F(History, ThatIsDamagedIsSetAside) {
  release("2.0.0");
  for (const char* damaged : {"{\"current-", R"({"current-version": 1, "history": []})"}) {
    write(state("history/demo.json"), damaged);
    ASSERT_THAT(run("upgrade"), Exits(0));
    EXPECT_EQ(read(state("history/demo.json.backup")), damaged);
    EXPECT_THAT(trace(), testing::EndsWith("unknown 2.0.0 / unknown 2.0.0\n"));
  }
}

}  // namespace
}  // namespace refit::agent::test
