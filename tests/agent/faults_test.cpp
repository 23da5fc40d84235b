#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "agent/run_log.hpp"
#include "node.hpp"

namespace refit::agent::test {
namespace {

// A package with every stage, on a host that has had version 0.9.0. Each step leaves a file that shows what
// it was told.
class Killed : public OnANode, public testing::WithParamInterface<std::string> {
 protected:
  void prepare() {
    for (const char* name : {"one", "two", "check"}) {
      script(name, fmt::format("echo {0} >>/trace; echo working; echo $PREVIOUS_VERSION >/etc/{0}", name));
    }
    configure({{GetParam(), list(step("one"), step("two"))}, {GetParam() + "-check", list(step("check"))}});
    write(state("history/demo.json"), R"({"current-version":"0.9.0","history":[{"version":"0.9.0"}]})");
    write(state("flags/demo/0.9.0/a.sh_W11fWzBd"), "");
    if (GetParam() != "config") return;
    write(host("/etc/settings"), "old");
    write(package("root_dir/etc/settings"), "new");
    write(package("root_dir/etc/private/key"), "secret");
    fs::permissions(package("root_dir/etc/private"), fs::perms(02700));
    fs::create_symlink("settings", package("root_dir/etc/link"));
    fs::rename(host("/package"), container("/skyhook-package"));
  }

  // Each file is as it was or as it will be, but for those that the agent has yet to give their names.
  void expect_nothing_torn(const StringMap& before, const StringMap& after) const {
    for (const auto& [name, content] : host_files()) {
      if (name.contains("/.refit-") || name.starts_with("/package")) continue;
      const auto is_in = [&](const StringMap& files) {
        return files.contains(name) && files.at(name) == content;
      };
      EXPECT_TRUE(is_in(before) || is_in(after)) << name << " is " << content;
    }
  }
};

TEST_P(Killed, AtAnyWriteTheAgentEndsAsIfUndisturbed) {
  prepare();
  for (const std::string& mode : {GetParam(), GetParam() + "-check"}) {
    SCOPED_TRACE(mode);
    const StringMap before = host_files();
    const StringMap after = undisturbed([&] { ASSERT_THAT(run(mode), Exits(0)); });
    kill_at_each_write([&] { std::ignore = run(mode); },
                       [&] {
                         expect_nothing_torn(before, after);
                         const bool flagged = fs::exists(state("flags/demo/1.0.0/one_W11fWzBd"));
                         ASSERT_THAT(run(mode), Exits(0));
                         EXPECT_EQ(host_files(), after);
                         if (mode == "apply") {
                           EXPECT_THAT(trace(),
                                       MatchesRegex(flagged ? "one\n(two\n){1,2}" : "(one\n){1,2}two\n"));
                         }
                       });
    ASSERT_THAT(run(mode), Exits(0));
  }
}

INSTANTIATE_TEST_SUITE_P(, Killed, testing::Values("apply", "config", "upgrade", "uninstall"),
                         [](const auto& stage) { return stage.param; });

using Disk = OnANode;

TEST_F(Disk, ThatIsFullKeepsAStepThatRunsOnceFromStarting) {
  one_step("apply", "echo ran >>/trace");
  mount_disk(state(""), "4k");
  write(state("other"), "x");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_THAT(termination_message(),
              MatchesRegex("step work.sh was not started: cannot write /etc/skyhook/.*: "
                           "No space left on device; free some space on the node"));
  fs::remove(state("other"));
  EXPECT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "ran\n");
}

TEST_F(Disk, ThatAStepFillsStillTakesItsFlag) {
  one_step("apply", "echo ran >>/trace; yes >/etc/skyhook/filler; true");
  mount_disk(state(""), "64k");
  EXPECT_THAT(run("apply"), Exits(0));
  EXPECT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "ran\n");
}

TEST_F(Disk, ThatIsFullLeavesOldFilesWhole) {
  one_step("apply", "true");
  mount_disk(host("/etc"), "8k");
  const std::string history = R"({"current-version":"0.9.0","history":[]})";
  write(state("history/demo.json"), history);
  write(host("/etc/settings"), "old");
  configure({{"apply", list()}, {"config-check", list(step("work.sh"))}});
  EXPECT_THAT(run("apply-check"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("cannot write /etc/skyhook/history/demo.json: No space"));
  write(package("root_dir/etc/settings"), "new");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("root_dir: cannot write /etc/settings: No space"));
  EXPECT_EQ(read(state("history/demo.json")) + read(host("/etc/settings")), history + "old");
  EXPECT_THAT(names_in(host("/etc")), ElementsAre("settings", "skyhook"));
}

TEST_F(Disk, ThatALogFillsGetsRoomBackForTheRecords) {
  one_step("config", "seq 300000");
  mount_disk(host("/var"), "512k");
  environment["SKYHOOK_ROOT_DIR"] = "/var/state";
  const Finished result = run("config");
  EXPECT_THAT(result.err,
              MatchesRegex("warning: the rest of the output is only in the pod's log: .*No space.*"));
  EXPECT_TRUE(result.out.ends_with("\n300000\nSUCEEDED: work.sh \n"));
  EXPECT_EQ(result.code, 0);
}

TEST_F(Disk, ThatIsReadOnlyIsNamedBeforeAnyStepRuns) {
  one_step("apply", "echo ran >/var/trace");
  fs::permissions(package("skyhook_dir/work.sh"), fs::perms(0755));
  fs::create_directories(host("/var"));
  lend(host("/"), host("/"));
  mount_disk(host("/var"), "1m");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(termination_message(),
            "cannot create /etc/skyhook: Read-only file system; mount it for writing on the node");
  EXPECT_THAT(names_in(host("/var")), ElementsAre());
  environment["SKYHOOK_ROOT_DIR"] = "/var/state";
  EXPECT_THAT(run("apply"), Exits(0));
}

TEST_F(Disk, IsWrittenWhileSomeoneElseLocksTheDirectory) {
  one_step("apply", "true");
  write(state("flags/.refit-partial"), "another agent's");
  const Descriptor directory = open_file(state("flags"), O_RDONLY).value();
  ASSERT_EQ(flock(directory.get(), LOCK_EX), 0);
  EXPECT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(read(state("flags/.refit-partial")), "another agent's");
}

using Links = OnANode;

TEST_F(Links, ThatClimbOutOfTheRootStayInIt) {
  one_step("apply", "true");
  for (const fs::path& top : {host("/"), container("/")}) fs::create_directories(top / "outside");
  fs::create_directories(host("/var/log"));
  for (const char* link : {"/etc/skyhook", "/var/log/skyhook", "/etc/tool"}) {
    fs::create_symlink("../../../../outside", host(link));
  }
  write(package("root_dir/etc/tool/file"), "");
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_THAT(names_in(host("/outside")), ElementsAre("demo", "file", "flags"));
  EXPECT_THAT(names_in(container("/outside")), ElementsAre());
}

TEST_F(Links, ToWhatOnlyTheContainerHasAreNamed) {
  one_step("config", "true");
  write(package("root_dir/etc/tool/file"), "");
  fs::create_directories(container("/outside"));
  fs::create_directories(host("/var/log"));
  const std::vector<std::string> links{"/etc/tool", "/etc/skyhook", "/var/log/skyhook"};
  for (const std::string& link : links) fs::create_symlink("/outside", host(link));
  for (const std::string& link : links) {
    EXPECT_THAT(run("config"), Exits(1));
    EXPECT_THAT(termination_message(),
                HasSubstr(link + " is a link to /outside, which the node does not have"));
    fs::remove(host(link));
  }
  EXPECT_THAT(names_in(container("/outside")), ElementsAre());
}

TEST_F(Links, InThePlaceOfRecordsAreReplacedOrRemovedAndNotFollowed) {
  one_step("uninstall", "true");
  write(host("/precious/file"), "precious");
  const fs::path logs = host("/var/log/skyhook/demo/1.0.0");
  for (const fs::path& directory : {state("flags"), state("history"), logs})
    fs::create_directories(directory);
  for (const char* record :
       {"flags/START", "flags/check_results", "flags/.refit-partial", "history/demo.json"}) {
    fs::create_symlink("/precious/file", state(record));
  }
  fs::create_symlink("/precious", state("flags/demo"));
  for (int day = 1; day <= 6; ++day) {
    fs::create_symlink("/precious", logs / fmt::format("work_check.sh-2000-01-0{}-000000.log", day));
  }
  ASSERT_THAT(run("uninstall-check"), Exits(0));
  EXPECT_EQ(read(host("/precious/file")), "precious");
}

TEST_F(Links, OutOfThePackageChangeNothingOfTheHosts) {
  one_step("apply", "true");
  write(host("/etc/disabled.sh"), "#!/bin/sh\n");
  fs::remove(package("skyhook_dir/work.sh"));
  fs::create_symlink("/etc/disabled.sh", package("skyhook_dir/work.sh"));
  const fs::perms mode = fs::status(host("/etc/disabled.sh")).permissions();
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(termination_message(), "step work.sh could not start: Permission denied");
  EXPECT_EQ(fs::status(host("/etc/disabled.sh")).permissions(), mode);

  fs::create_symlink("../../etc", package("root_dir"));
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("root_dir is a link that leads out of the package"));
  EXPECT_FALSE(fs::exists(host("/disabled.sh")));
}

using UnrulyStep = OnANode;

TEST_F(UnrulyStep, ThatFloodsItsOutputFillsNeitherMemoryNorDisk) {
  one_step("apply", "yes $(seq 1000) | tr -d '\\n' | head -c 40000000; echo; echo the cause; exit 1");
  const Finished result = isolated([] {
    const rlimit memory{16 << 20, 16 << 20};
    setrlimit(RLIMIT_DATA, &memory);
    return execute({"/refit-agent", "apply", "/package"}, {});
  });
  EXPECT_GT(result.out.size(), 40'000'000);
  EXPECT_THAT(result.err, HasSubstr("has reached its limit of 32 MiB"));
  EXPECT_THAT(termination_message(), MatchesRegex("step work.sh exited 1\n.*\nthe cause"));
  const fs::path logs = host("/var/log/skyhook/demo/1.0.0");
  EXPECT_LT(fs::file_size(logs / names_in(logs).front()), RunLog::max_bytes + 1024);
}

TEST_F(UnrulyStep, WhoseChildHoldsItsOutputIsWaitedForAloud) {
  script("work.sh", "(until grep -q waiting /stderr; do sleep 0.1; done; echo late) &");
  script("work_check.sh", "true");
  configure(
      {{"apply", list(step("work.sh", {{"on_host", false}}))}, {"apply-check", list(step("work_check.sh"))}});
  const Finished result = run("apply");
  EXPECT_THAT(result.err,
              HasSubstr("work.sh has ended, but a process that it started still holds its output"));
  EXPECT_THAT(result.out, HasSubstr("late\nSUCEEDED"));
}

TEST_F(UnrulyStep, WhoseChildLetsGoOfItsOutputEndsWithAWarning) {
  one_step("apply", "setsid sleep 1000 >/dev/null 2>&1 &");
  const Finished result = run("apply");
  EXPECT_THAT(result, Exits(0));
  EXPECT_THAT(result.err, StartsWith("warning: a step left a process running"));
}

TEST_F(UnrulyStep, SeesItsOrphansDisappear) {
  one_step("apply", "pid=$(sleep 1000 >/dev/null & echo $!); kill $pid; while kill -0 $pid; do :; done");
  EXPECT_THAT(run("apply"), Exits(0));
}

TEST_F(OnANode, ANoexecFolderIsNamedWithItsRemedy) {
  mount_disk(package(""), "1m", MS_NOEXEC);
  one_step("apply", "true");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_THAT(termination_message(),
              MatchesRegex("step work.sh could not start: /package/.* mounted noexec; .*COPY_DIR_ROOT.*"));
}

}  // namespace
}  // namespace refit::agent::test
