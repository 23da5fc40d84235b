#include "base/text.hpp"
#include "node.hpp"

namespace refit::agent::test {
namespace {

using Steps = OnANode;

TEST_F(Steps, RunInTheHostsRootFromThePackagesDirectory) {
  one_step("apply", R"(echo "$0 in $(pwd) $SKYHOOK_DIR $STEP_ROOT $PATH" >/trace; test ! -e /refit-agent)");
  const Finished result = run("apply");
  ASSERT_THAT(result, Exits(0));
  EXPECT_EQ(trace(),
            "/package/skyhook_dir/work.sh in /package /package /package/skyhook_dir "
            "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n");
  EXPECT_THAT(result.out, HasSubstr("SUCEEDED: work.sh"));
  EXPECT_EQ(termination_message(), "");
}

TEST_F(Steps, CanRunInTheContainerInstead) {
  one_step("apply", R"(echo "$0 in $(pwd) $SKYHOOK_DIR" >/root/trace)", {{"on_host", false}});
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "/root/package/skyhook_dir/work.sh in /root/package /root/package\n");
}

TEST_F(Steps, InheritNoWayOutOfTheHostsRoot) {
  one_step("apply", "for fd in $(seq 3 9); do if (: <&$fd) 2>/dev/null; then echo $fd >>/trace; fi; done");
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "");
}

TEST_F(Steps, GetArgumentsAndVariablesByteForByte) {
  environment = {{"SECRET", "a b\n$(c) \xff"}, {"BOTH", "agent"}, {"SKYHOOK_DIR", "agent"}};
  one_step("apply", R"(printf '[%s]' "$@" "$BOTH" "$SKYHOOK_DIR" >/trace)",
           {{"arguments", list("env:SECRET", "; *", "")},
            {"env", json::object{{"BOTH", "step"}, {"SKYHOOK_DIR", "step"}}}});
  const Finished result = run("apply");
  ASSERT_THAT(result, Exits(0));
  EXPECT_EQ(trace(), "[a b\n$(c) \xff][; *][][step][/package]");
  EXPECT_THAT(result.out + result.err, Not(HasSubstr("$(c)")));
}

TEST_F(Steps, DoNotStartWhenAnArgumentsVariableIsUnset) {
  one_step("apply", "echo ran >/trace", {{"arguments", list("env:ABSENT")}});
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(trace(), "");
  EXPECT_THAT(termination_message(), StartsWith("step work.sh could not start: ABSENT is not set"));
}

TEST_F(Steps, SucceedWithTheListedExitCodesOnly) {
  one_step("config", "exit $CODE", {{"returncodes", list(2, 127)}});
  for (const auto& [code, expected] : {std::pair{"2", 0}, {"0", 1}}) {
    environment["CODE"] = code;
    EXPECT_THAT(run("config"), Exits(expected));
  }
  write(package("skyhook_dir/work.sh"), "#!/bin/absent\n");
  EXPECT_THAT(run("config"), Exits(1));
}

TEST_F(Steps, StopAtTheFirstFailureAndResumeThere) {
  script("a.sh", "echo a >>/trace");
  script("b.sh", "echo b >>/trace; test -e /fixed");
  script("c.sh", "echo c >>/trace");
  configure({{"apply", list(step("a.sh"), step("b.sh"), step("c.sh"))}, {"apply-check", list(step("a.sh"))}});
  const Finished first = run("apply");
  EXPECT_THAT(first, Exits(1));
  EXPECT_THAT(first.out, HasSubstr("FAILED: b.sh  1\n"));
  write(host("/fixed"), "");
  const Finished second = run("apply");
  EXPECT_THAT(second, Exits(0));
  EXPECT_THAT(second.out,
              HasSubstr("Skipping a.sh because /etc/skyhook/flags/demo/1.0.0/a.sh_W11fWzBd exists."));
  EXPECT_EQ(trace(), "a\nb\nb\nc\n");
}

TEST_F(Steps, AreSkippedByTheirFlagOnlyInApplyAndPostInterrupt) {
  write(state("flags/demo/1.0.0/work.sh_W11fWzBd"), "");
  for (const std::string stage : {"apply", "config", "post-interrupt", "upgrade", "uninstall"}) {
    one_step(stage, fmt::format("echo {} >>/trace", stage));
    ASSERT_THAT(run(stage), Exits(0));
  }
  EXPECT_EQ(trace(), "config\nupgrade\nuninstall\n");
}

TEST_F(Steps, RunDespiteTheirFlagWhenIdempotentOrToldTo) {
  environment["SKYHOOK_AGENT_WRITE_LOGS"] = "false";
  one_step("apply", "echo ran >>/trace", {{"idempotence", true}});
  ASSERT_THAT(run("apply"), Exits(0));
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_THAT(read(state("flags/demo/1.0.0/work.sh_W11fWzBd")),
              MatchesRegex("last_run: [-0-9]{10}T[:0-9]{8}\\.[0-9]{6}\nstep_always_runs: True"));
  one_step("apply", "echo ran >>/trace");
  environment["OVERLAY_ALWAYS_RUN_STEP"] = "True";
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "ran\nran\nran\n");
}

TEST_F(Steps, KeepTheirFlagsInPlaceWhateverTheirPathAndArguments) {
  script("sub/a.sh", "echo ran >>/trace");
  const json::array steps =
      list(step("a", {{"path", "/sub/a.sh"}, {"arguments", list("???")}}),
           step("a", {{"path", "sub/a.sh"}, {"arguments", list(std::string(300, 'x'))}}));
  configure({{"apply", steps}, {"apply-check", steps}});
  ASSERT_THAT(run("apply"), Exits(0));
  ASSERT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "ran\nran\n");
  EXPECT_TRUE(fs::exists(state("flags/demo/1.0.0/sub/a.sh_Wyc/Pz8nXV9bMF0=")));
}

TEST_F(Steps, FinishAfterSigtermButNoOtherStarts) {
  script("a.sh", "kill -TERM $PPID; echo a >>/trace");
  script("b.sh", "kill -TERM $PPID; echo b >>/trace");
  const json::array steps = list(step("a.sh"), step("b.sh"));
  configure({{"apply", steps}, {"apply-check", steps}});
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(termination_message(), "stopped by SIGTERM before step b.sh");
  EXPECT_THAT(run("apply"), Exits(0));
  EXPECT_EQ(trace(), "a\nb\n");
  EXPECT_THAT(run("apply-check"), Exits(1));
  EXPECT_FALSE(fs::exists(state("flags/apply-check_ALL_CHECKED")));
}

using Checks = OnANode;

TEST_F(Checks, AllRunEvenAfterAFailureAndLeaveAVerdict) {
  script("a.sh", "echo not yet; test -e /fixed");
  script("b.sh", "true");
  configure({{"apply", list()}, {"apply-check", list(step("a.sh"), step("b.sh"))}});
  write(state("flags/apply-check_ALL_CHECKED"), "");
  EXPECT_THAT(run("apply-check"), Exits(1));
  EXPECT_EQ(termination_message(), "step a.sh exited 1\nnot yet");
  EXPECT_EQ(read(state("flags/check_results")), "a.sh True\nb.sh False");
  EXPECT_THAT(names_in(state("flags")), ElementsAre("START", "check_results"));
  EXPECT_FALSE(fs::exists(state("history")));

  write(host("/fixed"), "");
  EXPECT_THAT(run("apply-check"), Exits(0));
  EXPECT_THAT(names_in(state("flags")), ElementsAre("START", "apply-check_ALL_CHECKED", "check_results"));
}

using TerminationMessage = OnANode;

TEST_F(TerminationMessage, NamesTheStepItsExitCodeAndItsLastWords) {
  one_step("apply", R"(printf '10%%\r100%%\r\n\n\033[2Jdisk full\n' >&2; exit 3)", {{"name", "install"}});
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(termination_message(), "step install exited 3\n100%\n\\x1b[2Jdisk full");
}

TEST_F(TerminationMessage, KeepsTheEndOfALongOutput) {
  one_step("config", "seq 200000; exit 1");
  EXPECT_THAT(run("config").out, HasSubstr("\n100000\n"));
  const std::string message = termination_message();
  EXPECT_THAT(split(message, '\n'), SizeIs(21));
  EXPECT_THAT(message, testing::EndsWith("\n199999\n200000"));
}

TEST_F(TerminationMessage, FitsWhatTheKubeletKeeps) {
  script("a.sh", "for i in $(seq 30); do head -c 900 /bin/busybox | tr -d '\\r\\n'; echo; done; exit 1");
  configure({{"apply", list()}, {"apply-check", list(step("a.sh"), step("a.sh"))}});
  EXPECT_THAT(run("apply-check"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("step a.sh exited 1\n"));
  EXPECT_THAT(termination_message(), SizeIs(testing::Le(3072)));
  EXPECT_EQ(termination_message(), printable(termination_message()));
}

TEST_F(TerminationMessage, ExplainsAStepThatCannotStartOrIsKilled) {
  one_step("config", "kill -KILL $$");
  EXPECT_THAT(run("config"), Exits(1));
  EXPECT_EQ(termination_message(), "step work.sh was killed by signal 9 (Killed)");
  write(package("skyhook_dir/work.sh"), "#!/bin/sh\r\ntrue\r\n");
  EXPECT_THAT(run("config"), Exits(1));
  EXPECT_THAT(termination_message(), HasSubstr("CRLF"));
  write(package("skyhook_dir/work.sh"), "true\n");
  EXPECT_THAT(run("config"), Exits(1));
  EXPECT_THAT(termination_message(), HasSubstr("begins with #!"));
}

TEST_F(TerminationMessage, NamesTheFieldOfABadConfigAndTheHostIsUntouched) {
  one_step("apply", "echo ran >/trace", {{"returncodes", list()}});
  write(package("root_dir/etc/new"), "");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("config.json: modes.apply[0].returncodes: "));
  EXPECT_THAT(names_in(host("/etc")), ElementsAre());
}

TEST_F(TerminationMessage, ComesFromTheScriptsExampleUnderTheKeysName) {
  fs::copy(fs::path(REFIT_SOURCE_DIR) / "examples/scripts/package", package(""), fs::copy_options::recursive);
  write(host("/bin/bash"), "#!/bin/sh\nexec sh \"$@\"\n");
  fs::permissions(host("/bin/bash"), fs::perms::owner_all);
  write(package("configmaps/apply.sh"), "echo no such disk; exit 3\n");
  EXPECT_THAT(run("apply"), Exits(1));
  EXPECT_EQ(termination_message(), "step apply.sh exited 3\nno such disk");
  EXPECT_THAT(run("config"), Exits(0));
}

}  // namespace
}  // namespace refit::agent::test
