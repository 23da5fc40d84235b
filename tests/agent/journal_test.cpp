#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>

#include "agent/process.hpp"
#include "agent/signals.hpp"
#include "base/text.hpp"
#include "commands.hpp"

namespace refit::agent::test {
namespace {

TEST(Contract, CarriesEveryCommandUnchanged) {
  for (
      const char* text :
      {R"({"pass":{}})", R"({"fail":{}})", R"({"wait":{"seconds":0}})", R"({"reboot":{},"timeoutSeconds":5})",
       R"({"preflight":{}})", R"({"restartControlPlane":{}})",
       R"({"preflight":{"kubernetesVersion":"v1.2.3","binaries":{"command":["a",""]},"certificates":["all"]}})",
       R"({"upgradeKubeadm":{"kubernetesVersion":"v1.2.3","binaries":{"image":"i","path":"/bin"}}})",
       R"({"upgradeKubeletAndKubectl":{"kubernetesVersion":"v1.2.3","binaries":{"command":["a","b"]}}})",
       R"({"kubeadmUpgradeApply":{"kubernetesVersion":"v1.2.3","etcdUpgrade":false,"skipPhases":["a","b"]}})",
       R"({"kubeadmUpgradeNode":{"certificateRenewal":true,"patches":"/p","ignorePreflightErrors":["a"]}})",
       R"({"kubeadmRenewCertificates":{"certificates":["admin.conf"],"expiringWithin":"720h"}})",
       R"({"waitControlPlane":{"kubernetesVersion":"v1.2.3"}})",
       R"({"exec":{"command":["a","$$"],"env":{"A":""},"idempotent":true}})"}) {
    const json::value stored = parse_json(text).value();
    const host::CommandRequest request{"uid", 2, 3, 4, true, host::Command::from_json(stored).value(),
                                       "boot"};
    EXPECT_EQ(request.command.to_json(), stored.as_object());
    EXPECT_TRUE(host::CommandRequest::decode(request.encode()) == request) << text;
  }
}

TEST(Contract, FitsAnyResultIntoATerminationMessage) {
  for (const std::string unit : {"a", "\"", "\n", "\xff", "\x1b", "\u20ac"}) {
    const std::string much = join(std::vector(3000, unit), "");
    for (const host::Argv& argv : {host::Argv{much, much}, host::Argv(3000, unit), host::Argv(3000, "")}) {
      const std::string text = host::CommandResult{Outcome::Timeout, argv, 137,  Instant(), Instant(),
                                                   much + "end",     much, true, much}
                                   .text();
      EXPECT_LT(text.size(), 4096);
      const auto read = host::CommandResult::parse(text).value();
      EXPECT_THAT(read.output, testing::AllOf(testing::EndsWith("end"), SizeIs(testing::Le(2048)),
                                              SizeIs(testing::Gt(200))));
      EXPECT_EQ(read.text(), text);
    }
  }
}

TEST_F(Commands, ThatAreMalformedNameTheFieldAndTouchNothing) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"{}", "exactly one of"},
      {R"({"reboot":{},"pass":{}})", "exactly one of"},
      {R"({"exec":{"command":[]}})", "exec.command: "},
      {R"({"exec":{"command":["a\u0000"]}})", "NUL"},
      {R"({"kubeadmUpgradeNode":{"skipPhases":["a\u0000"]}})", "NUL"},
      {R"({"exec":{"command":["a"],"env":{"A=":""}}})", "exec.env: "},
      {R"({"reboot":{},"timeoutSeconds":0})", "timeoutSeconds: "},
      {R"({"kubeadmUpgradeApply":{"kubernetesVersion":"--force"}})",
       "kubeadmUpgradeApply.kubernetesVersion: "},
      {R"({"upgradeKubeadm":{"kubernetesVersion":"v1.2.3"}})", "upgradeKubeadm.binaries: "},
      {R"({"kubeadmRenewCertificates":{"certificates":["--help"]}})", ".certificates: "},
      {R"({"kubeadmRenewCertificates":{"expiringWithin":"soon"}})", ".expiringWithin: "}};
  for (const auto& [command, words] : mistakes) EXPECT_THAT(ask(command), FailsWith(words));
  request["task"] = "../task";
  EXPECT_THAT(ask(shell("true")), FailsWith("task: "));
  EXPECT_FALSE(fs::exists(host("/var")));
}

TEST_F(Commands, InADryRunOnlySayWhatTheyWouldRun) {
  request["dryRun"] = true;
  program("reboot");
  const StringMap before = host_files();
  EXPECT_THAT(ask(R"({"reboot":{}})").argv, ElementsAre("reboot"));
  EXPECT_THAT(ask(shell("echo ran >/trace")), Succeeds());
  EXPECT_THAT(ask(R"({"preflight":{}})"), FailsWith("the node has no kubeadm"));
  EXPECT_EQ(host_files(), before);
  EXPECT_EQ(trace(), "");
}

using Exec = Commands;

TEST_F(Exec, PassesArgumentsAndVariablesUnchangedAndLogsOnlyTheOutput) {
  const host::Argv argv{"sh",       "-c",   R"(printf '[%s]' "$@" "$A"; pwd >&2; echo end)",
                        "sh",       "a b",  "'\"",
                        "$(id) $$", "x\ny", ""};
  const Answer answer = ask(exec(argv, {{"A", "$(B)\n"}}));
  EXPECT_THAT(answer, Succeeds());
  EXPECT_EQ(answer.log, "[a b]['\"][$(id) $$][x\ny][][$(B)\n]/\nend\n");
  EXPECT_EQ(answer.output, answer.log);
  EXPECT_EQ(answer.argv, argv);
  EXPECT_TRUE(answer.exit_code == 0 && answer.start_time && answer.start_time <= answer.completion_time);
}

TEST_F(Exec, SaysHowItFailed) {
  const Answer failed = ask(shell(R"(printf '\033[2J\377'; exit 3)"));
  EXPECT_THAT(failed, FailsWith("exited 3"));
  EXPECT_EQ(failed.exit_code, 3);
  EXPECT_EQ(failed.log + failed.output, "\x1b[2J\xff\\x1b[2J\\xff");
  EXPECT_EQ(ask(shell("kill -KILL $$")).exit_code, killed);
  EXPECT_THAT(ask(exec({"absent"})), FailsWith("the node has no absent in PATH"));
  EXPECT_THAT(ask(exec({"/bin/absent"})), FailsWith("the node has no /bin/absent"));
}

TEST_F(Exec, IsNotHeldUpByADaemonThatKeepsItsOutput) { EXPECT_THAT(ask(shell("sleep 1000 &")), Succeeds()); }

TEST_F(Exec, ThatRunsOutOfTimeGetsSigtermInItsWholeGroup) {
  request["timeoutSeconds"] = 1;
  const Answer answer = ask(shell("(trap 'sleep 0.2; echo tidied; exit' TERM; sleep 1000 & wait) & wait"));
  EXPECT_THAT(answer, EndsAs(Outcome::Timeout, "was not done after 1 s"));
  EXPECT_EQ(answer.output, "tidied\n");
}

TEST_F(Exec, ThatIgnoresSigtermGetsSigkill) {
  const Finished result = isolated([] {
    catch_signals();
    const Ending ending = run_program({.arguments = {"/bin/sh", "-c", "trap '' TERM; sleep 1000 & wait"},
                                       .working_directory = "/",
                                       .deadline = Deadline{Clock::now() + 1s, Clock::now() + 1200ms}},
                                      write_all);
    return ending.timed_out && !descendants_remain() ? ending.signal.value_or(0) : 0;
  });
  EXPECT_THAT(result, Exits(SIGKILL));
}

using TheJournal = Commands;

TEST_F(TheJournal, ReplaysAFinishedAttemptAndRunsANewOne) {
  const std::string command = shell("echo ran >>/trace; seq 1000; exit 2");
  const Answer first = ask(command);
  const Answer again = ask_again(command);
  EXPECT_EQ(again.text(), first.text());
  EXPECT_EQ(again.log, first.log);
  EXPECT_THAT(ask_again(shell("true")), FailsWith("the record of another command"));
  EXPECT_EQ(trace(), "ran\n");
  request["attempt"] = 2;
  EXPECT_THAT(ask_again(command), FailsWith("exited 2"));
  EXPECT_EQ(trace(), "ran\nran\n");
  EXPECT_EQ(fs::status(journal("")).permissions(), fs::perms(0700));
}

TEST_F(TheJournal, MakesASecondPodWaitForTheFirstsResult) {
  auto arguments = arguments_for(shell("echo ran >>/trace; sleep 0.5; echo done"));
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", R"("$@" & "$@" && wait $!)", "sh", "/refit-agent"});
  const Finished both = isolated([&] { return execute(arguments, {}); });
  EXPECT_THAT(both, Exits(0));
  EXPECT_EQ(both.out + trace(), "done\ndone\nran\n");
}

TEST_F(TheJournal, CallsAnAttemptWithoutAResultInterrupted) {
  const std::string command = shell(
      "echo ran >>/trace; echo half; until grep -q half /var/lib/refit/*/*/*log; do :; done; kill -KILL "
      "$PPID");
  EXPECT_THAT(agent(arguments_for(command)), Exits(killed));
  const Answer answer = ask_again(command);
  EXPECT_THAT(answer, EndsAs(Outcome::Interrupted, "left no result"));
  EXPECT_EQ(answer.log + answer.output + trace(), "half\nhalf\nran\n");
}

TEST_F(TheJournal, RunsACommandAtMostOnceWhereverTheAgentIsKilled) {
  const std::string command = shell("echo ran >>/trace; echo said");
  kill_at_each_write([&] { std::ignore = agent(arguments_for(command)); },
                     [&] {
                       const std::string before = trace();
                       const Answer answer = ask_again(command);
                       if (answer.outcome == Outcome::Interrupted) {
                         EXPECT_EQ(trace(), before);
                       } else {
                         EXPECT_THAT(answer, Succeeds());
                         EXPECT_EQ(answer.log + trace(), "said\nran\n");
                       }
                     });
}

TEST_F(TheJournal, StartsNothingAfterSigtermAndFinishesWhatHasBegun) {
  const std::string command = shell("echo ran >>/trace");
  std::map<Outcome, int> seen;
  kill_at_each_write([&] { std::ignore = agent(arguments_for(command)); },
                     [&] {
                       const Outcome outcome =
                           host::CommandResult::parse(termination_message()).value().outcome;
                       ++seen[outcome];
                       EXPECT_EQ(trace(), outcome == Outcome::NotStarted ? "" : "ran\n");
                       EXPECT_THAT(ask_again(command), Succeeds());
                       EXPECT_EQ(trace(), "ran\n");
                     },
                     SIGTERM);
  EXPECT_THAT(seen, ElementsAre(testing::Key(Outcome::Succeeded), testing::Key(Outcome::NotStarted)));
}

TEST_F(TheJournal, RunsNothingOverAnEntryThatItCannotRead) {
  write(journal("task/1-1.json"), R"({"version":2})");
  EXPECT_THAT(ask_again(shell("echo ran >/trace")), FailsWith("is of version 2"));
  write(journal("task/1-1.json"), R"({"vers)");
  EXPECT_THAT(ask_again(shell("echo ran >/trace")), EndsAs(Outcome::Interrupted, ""));
  EXPECT_EQ(trace(), "");
}

TEST_F(TheJournal, OnAFullDiskRunsNothingButHidesNoResult) {
  mount_disk(host("/var"), "64k");
  EXPECT_THAT(ask(shell("yes >/var/filler; true")),
              EndsAs(Outcome::Succeeded, "the result is not in the journal"));
  EXPECT_THAT(ask(shell("echo ran >/trace")), FailsWith("No space left on device"));
  EXPECT_EQ(trace(), "");
}

TEST_F(TheJournal, KeepsTheStartOfAFloodAndTheResultItsEnd) {
  const std::string command = shell("yes $(seq 1000) | head -c 6000000; echo end");
  EXPECT_EQ(ask(command).log.size(), 6'000'004);
  const Answer again = ask_again(command);
  EXPECT_TRUE(again.log.ends_with("has reached its limit of 4 MiB]\n") && again.output.ends_with("end\n"));
}

TEST_F(TheJournal, ForgetsTasksAfterThirtyDaysUnlessTheyAreInUse) {
  for (const auto& [task, days] : {std::pair{"old", 31}, {"recent", 29}, {"running", 31}, {"task", 31}}) {
    write(journal(task) / "lock", "");
    fs::last_write_time(journal(task), std::chrono::file_clock::now() - std::chrono::days(days));
  }
  const Descriptor lock = open_file(journal("running/lock"), O_RDONLY).value();
  ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
  EXPECT_THAT(ask(shell("true")), Succeeds());
  EXPECT_THAT(names_in(journal("")), ElementsAre("recent", "running", "task"));
}

using RebootCommand = Commands;
constexpr std::string_view reboot_command = R"({"reboot":{}})";

TEST_F(RebootCommand, HappensOnceWhereverTheAgentIsKilled) {
  program("reboot", "kill -TERM $PPID");
  kill_at_each_write([&] { std::ignore = agent(arguments_for(reboot_command)); },
                     [&] {
                       if (trace().empty()) {
                         EXPECT_THAT(agent(arguments_for(reboot_command)), Exits(terminated));
                       }
                       boot("second-boot", 7);
                       EXPECT_THAT(ask_again(reboot_command), Succeeds());
                       EXPECT_EQ(trace(), "reboot\n");
                     });
}

TEST_F(RebootCommand, IsAskedForAgainInTheSameBootAndByNoAttemptInTheNext) {
  program("reboot", "kill -TERM $PPID");
  EXPECT_THAT(agent(arguments_for(reboot_command)), Exits(terminated));
  program("reboot", "exit 1");
  request["timeoutSeconds"] = 1;
  EXPECT_THAT(ask_again(reboot_command), EndsAs(Outcome::Timeout, "the node is still up"));
  boot("second-boot", 7);
  EXPECT_THAT(ask_again(reboot_command), Succeeds());
  request["attempt"] = 2;
  EXPECT_THAT(ask_again(reboot_command), Succeeds());
  EXPECT_EQ(trace(), "reboot\nreboot\n");
}

TEST_F(RebootCommand, ThatIsRefusedStaysFailedInALaterBoot) {
  program("reboot", "exit 1");
  EXPECT_THAT(ask(reboot_command), FailsWith("reboot exited 1"));
  boot("second-boot", 7);
  EXPECT_THAT(ask_again(reboot_command), FailsWith("reboot exited 1"));
  EXPECT_EQ(trace(), "reboot\n");
}

TEST_F(RebootCommand, HappensOnceThoughTheJournalDoesNotOutlastABoot) {
  request["orderedAtBoot"] = "first-boot";
  program("reboot", "kill -TERM $PPID");
  EXPECT_THAT(agent(arguments_for(reboot_command)), Exits(terminated));
  boot("second-boot", 7);
  fs::remove_all(journal(""));
  EXPECT_THAT(ask_again(reboot_command), Succeeds());
  EXPECT_EQ(trace(), "reboot\n");
}

TEST_F(Exec, BeginsOnlyInTheBootThatOrderedItAndIsReplayedInAny) {
  const std::string command = shell("echo ran >>/trace");
  request["orderedAtBoot"] = "the-deleted-nodes-boot";
  EXPECT_THAT(ask_again(command), EndsAs(Outcome::NotStarted, "the host is in boot first-boot"));
  EXPECT_EQ(trace(), "");
  request["orderedAtBoot"] = "first-boot";
  EXPECT_THAT(ask_again(command), Succeeds());
  boot("second-boot", 7);
  EXPECT_THAT(ask_again(command), Succeeds());
  EXPECT_EQ(trace(), "ran\n");
}

TEST_F(Exec, NamesAMissingProgramInItsOutput) {
  const Answer answer = ask(exec({"absent", "-l"}));
  EXPECT_EQ(answer.exit_code, 127);
  EXPECT_THAT(answer.log, StartsWith("[refit] absent -l could not start: the node has no absent in PATH"));
  EXPECT_EQ(answer.output, answer.log);
  EXPECT_EQ(ask(shell("exit 127")).log, "");
}

TEST_F(Exec, SaysThatAProgramsFileSystemIsNoexec) {
  mount_disk(host("/opt"), "1m", MS_NOEXEC);
  program("/opt/tool");
  EXPECT_THAT(ask(exec({"/opt/tool"})), FailsWith("its file system is mounted noexec"));
}

}  // namespace
}  // namespace refit::agent::test
