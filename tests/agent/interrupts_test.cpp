#include "base/encoding.hpp"
#include "node.hpp"

namespace refit::agent::test {
namespace {

class Interrupts : public OnANode {
 protected:
  Interrupts() {
    environment = {{"SKYHOOK_RESOURCE_ID", "fleet-uid-1_tuning_1.2"}, {"SKYHOOK_AGENT_WRITE_LOGS", "false"}};
  }

  [[nodiscard]] Finished interrupt(std::string_view request) const {
    return agent({"interrupt", "/root", "/package", base64_encode(request)});
  }
  [[nodiscard]] Finished restart() const {
    return interrupt(R"({"type":"service_restart","services":["a","b"]})");
  }
  // Its units seem to start whenever one is told to restart.
  void systemctl(std::string_view body = "") const {
    program("systemctl", fmt::format("[ $1 != show ] || grep -c restart /trace || true\n{}", body));
  }
  [[nodiscard]] fs::path records() const {
    return state("interrupts/flags") / environment.at("SKYHOOK_RESOURCE_ID");
  }
};

TEST_F(Interrupts, RestartServicesOncePerResourceId) {
  const std::string once = "systemctl daemon-reload\nsystemctl restart a\nsystemctl restart b\n";
  program("systemctl");
  ASSERT_THAT(restart(), Exits(0));
  environment["OVERLAY_ALWAYS_RUN_STEP"] = "true";
  ASSERT_THAT(restart(), Exits(0));
  EXPECT_EQ(trace(), once);
  EXPECT_THAT(names_in(records()), ElementsAre("service_restart_0.complete", "service_restart_1.complete",
                                               "service_restart_2.complete"));
  environment["SKYHOOK_RESOURCE_ID"] = "fleet-uid-2_tuning_1.2";
  ASSERT_THAT(restart(), Exits(0));
  EXPECT_EQ(trace(), once + once);
}

TEST_F(Interrupts, ResumeAtTheCommandThatFailed) {
  program("systemctl", R"([ "$2" != a ] || { echo Unit a not found; exit 5; })");
  const Finished failed = restart();
  EXPECT_THAT(failed, Exits(1));
  EXPECT_THAT(failed.out, HasSubstr("INTERRUPT FAILED"));
  EXPECT_EQ(termination_message(), "interrupt systemctl restart a exited 5\nUnit a not found");
  EXPECT_THAT(names_in(records()), ElementsAre("service_restart_0.complete"));
  program("systemctl");
  EXPECT_THAT(restart(), Exits(0));
  EXPECT_EQ(trace(),
            "systemctl daemon-reload\nsystemctl restart a\nsystemctl restart a\nsystemctl restart b\n");
}

TEST_F(Interrupts, JudgeARestartThatTwiceGaveNoResultByItsUnit) {
  systemctl(R"([ "$*" != "restart a" ] || kill -KILL $PPID)");
  EXPECT_THAT(restart(), Exits(killed));
  systemctl(R"([ "$*" != "restart a" ] || kill -TERM $$)");
  EXPECT_THAT(restart(), Exits(1));
  EXPECT_THAT(restart(), Exits(0));
  EXPECT_THAT(trace(),
              MatchesRegex("systemctl daemon-reload\n(systemctl restart a\nsystemctl show [^ ]* a\n){2}"
                           "systemctl is-active a\nsystemctl restart b\n"));
}

TEST_F(Interrupts, DoNotAcceptSuchARestartIfTheUnitIsDown) {
  systemctl("case $1 in restart) kill -KILL $PPID ;; is-active) exit 3 ;; esac");
  EXPECT_THAT(restart(), Exits(killed));
  EXPECT_THAT(restart(), Exits(killed));
  EXPECT_THAT(restart(), Exits(1));
  EXPECT_THAT(names_in(records()), ElementsAre("service_restart_0.complete"));
}

TEST_F(Interrupts, LoseNoRestartWhereverTheAgentIsKilled) {
  systemctl();
  const StringMap expected = undisturbed([&] { ASSERT_THAT(restart(), Exits(0)); });
  const auto finish = [&] {
    ASSERT_THAT(restart(), Exits(0));
    EXPECT_EQ(host_files(), expected);
    EXPECT_THAT(trace(), MatchesRegex("(systemctl daemon-reload\n){1,2}(systemctl show [^\n]*\n)*"
                                      "systemctl restart a\n.*systemctl restart b\n.*"));
  };
  kill_at_each_write([&] { std::ignore = restart(); }, finish);

  // And a second time, after a first attempt that was noted but never reached systemd.
  write(records() / "service_restart_1.pending", "attempt 1");
  kill_at_each_write([&] { std::ignore = restart(); }, finish);
}

TEST_F(Interrupts, LoseNoRestartToADiskWithRoomForHalfTheirRecords) {
  mount_disk(state(""), "12k");
  write(records() / "service_restart_0.complete", "");
  write(state("other"), std::string(8192, 'x'));
  systemctl();
  for (int retry = 0; retry < 3; ++retry) {
    EXPECT_THAT(restart(), Exits(1));
    EXPECT_THAT(termination_message(), HasSubstr("No space left on device; free some space"));
  }
  fs::remove(state("other"));
  write(records() / "service_restart_2.complete", "");
  EXPECT_THAT(restart(), Exits(0));
  EXPECT_EQ(trace(), "systemctl restart a\n");
}

TEST_F(Interrupts, StartNoFurtherCommandAfterSigterm) {
  program("systemctl", "kill -TERM $PPID");
  EXPECT_THAT(restart(), Exits(1));
  EXPECT_THAT(names_in(records()), ElementsAre("service_restart_0.complete"));
}

TEST_F(Interrupts, OfTheOtherTypesNeedNoPackage) {
  program("service");
  EXPECT_THAT(interrupt(R"({"type":"restart_all_services","services":7})"), Exits(0));
  EXPECT_THAT(interrupt(R"({"type":"script_interrupt"})"), Exits(0));
  EXPECT_THAT(agent({"interrupt", "/package", "eyJ0eXBlIjoibm9fb3AifQ=="}), Exits(0));
  EXPECT_EQ(trace(), "service procps force-reload\n");
  EXPECT_THAT(names_in(records()), ElementsAre("no_op.complete", "restart_all_services_0.complete"));
  EXPECT_THAT(read(records() / "no_op.complete"), MatchesRegex("[0-9]{10}\\.[0-9]{6}"));
}

TEST_F(Interrupts, ShareOneLogAmongTheirCommands) {
  environment.erase("SKYHOOK_AGENT_WRITE_LOGS");
  program("systemctl", "echo $1");
  ASSERT_THAT(restart(), Exits(0));
  const fs::path logs = host("/var/log/skyhook/tuning/1.2/interrupts");
  ASSERT_THAT(names_in(logs), ElementsAre(StartsWith("service_restart-")));
  EXPECT_EQ(read(logs / names_in(logs).front()), "daemon-reload\nrestart\nrestart\n");
}

TEST_F(Interrupts, WithBadDataRunNothing) {
  program("systemctl");
  EXPECT_THAT(agent({"interrupt", "/root", "/package", "!"}), Exits(1));
  for (const char* request :
       {"", "[]", R"({"type":"reboot"})", R"({"type":"service_restart","services":"a"})",
        R"({"type":"service_restart","services":["--force"]})"}) {
    EXPECT_THAT(interrupt(request), Exits(1));
    EXPECT_THAT(termination_message(), StartsWith("the interrupt's data: "));
  }
  for (const char* id : {"", "a_b", "a_b_c_d", "a_.._c", "a/b_c_d"}) {
    environment["SKYHOOK_RESOURCE_ID"] = id;
    EXPECT_THAT(restart(), Exits(1));
    EXPECT_THAT(termination_message(), StartsWith("SKYHOOK_RESOURCE_ID must be"));
  }
  EXPECT_EQ(trace(), "");
}

class Reboot : public Interrupts {
 protected:
  // As a shutdown does, the stand-in sends the agent SIGTERM.
  [[nodiscard]] Finished reboot(std::string_view body = "kill -TERM $PPID") const {
    program("reboot", body);
    return interrupt(R"({"type":"node_restart"})");
  }
};

TEST_F(Reboot, SucceedsOnlyInTheNextBootAndHappensOnce) {
  EXPECT_THAT(reboot(), Exits(terminated));
  EXPECT_EQ(termination_message(), "");
  boot("second-boot", 7);
  EXPECT_THAT(reboot(), Exits(0));
  boot("third-boot", 7);
  EXPECT_THAT(reboot(), Exits(0));
  EXPECT_EQ(trace(), "reboot\n");
}

TEST_F(Reboot, IsOnRecordBeforeItIsAskedFor) {
  EXPECT_THAT(reboot("ls /etc/skyhook/interrupts/flags/* >/trace; kill -KILL $PPID"), Exits(killed));
  EXPECT_EQ(trace(), "node_restart_0.boot\nnode_restart_0.complete\n");
}

TEST_F(Reboot, IsNeitherLostNorRepeatedWhereverTheAgentIsKilled) {
  const auto finish = [&] {
    if (trace().empty()) {
      ASSERT_THAT(reboot(), Exits(terminated));
    }
    boot("second-boot", 7);
    ASSERT_THAT(reboot(), Exits(0));
    EXPECT_EQ(trace(), "reboot\n");
    EXPECT_THAT(names_in(records()), ElementsAre("node_restart_0.boot", "node_restart_0.complete"));
  };
  kill_at_each_write([&] { std::ignore = reboot(); }, finish);
  kill_at_each_write([&] { std::ignore = reboot("echo -n >/trace; exit 1"); }, finish);
}

TEST_F(Reboot, IsNotAskedForIfItCannotBePutOnRecord) {
  program("reboot");
  lend(host("/"), host("/"));
  EXPECT_THAT(interrupt(R"({"type":"node_restart"})"), Exits(1));
  EXPECT_THAT(termination_message(), StartsWith("cannot create /etc/skyhook: Read-only file system"));
}

TEST_F(Reboot, WaitsForTheShutdownOnceTheCommandHasReturned) {
  EXPECT_THAT(reboot("(sleep 0.3; kill -TERM $PPID) >/dev/null 2>&1 &"), Exits(terminated));
}

TEST_F(Reboot, IsAskedForAgainWhileTheBootIsTheSame) {
  EXPECT_THAT(reboot("kill -TERM $PPID $$"), Exits(terminated));
  EXPECT_THAT(reboot(), Exits(terminated));
  EXPECT_EQ(trace(), "reboot\nreboot\n");
}

TEST_F(Reboot, OfANodeThatIsAContainerIsSeenByItsInit) {
  EXPECT_THAT(reboot(), Exits(terminated));
  boot("first-boot", 9000);
  EXPECT_THAT(reboot(), Exits(0));
}

TEST_F(Reboot, ThatIsRefusedStaysOwed) {
  EXPECT_THAT(reboot("echo inhibited; exit 1"), Exits(1));
  EXPECT_EQ(termination_message(), "interrupt reboot exited 1\ninhibited");
  EXPECT_THAT(names_in(records()), ElementsAre());
}

TEST_F(Reboot, IsNotRepeatedBecauseAHostGoingDownRefusedASecondRequest) {
  EXPECT_THAT(reboot(), Exits(terminated));
  EXPECT_THAT(reboot("exit 1"), Exits(1));
  boot("second-boot", 7);
  EXPECT_THAT(reboot(), Exits(0));
}

TEST_F(Reboot, FailsPlainlyOnAHostWithoutTheCommand) {
  EXPECT_THAT(interrupt(R"({"type":"node_restart"})"), Exits(1));
  EXPECT_EQ(termination_message(), "interrupt reboot could not start: the host has no reboot in PATH");
}

TEST_F(Reboot, ThatSkyhooksAgentFlaggedIsDone) {
  write(records() / "node_restart_0.complete", "1777636800.5");
  EXPECT_THAT(reboot(), Exits(0));
  EXPECT_EQ(trace(), "");
}

TEST_F(Reboot, ThatSkyhooksAgentLeftPendingIsJudgedByItsBootId) {
  write(records() / "node_restart_0.pending", "boot-id:earlier-boot");
  EXPECT_THAT(reboot(), Exits(0));
  EXPECT_THAT(names_in(records()), ElementsAre("node_restart_0.complete"));
  write(records() / "node_restart_0.pending", "boot-id:first-boot\n");
  EXPECT_THAT(reboot(), Exits(terminated));
  EXPECT_EQ(trace(), "reboot\n");
}

TEST_F(Reboot, HappensOnceThoughTheStateFolderDoesNotOutlastABoot) {
  environment["REFIT_ORDERED_AT_BOOT"] = "first-boot";
  EXPECT_THAT(reboot(), Exits(terminated));
  boot("second-boot", 7);
  fs::remove_all(state(""));
  EXPECT_THAT(reboot(), Exits(0));
  EXPECT_EQ(trace(), "reboot\n");
}

TEST_F(Reboot, OrderedForAnotherMachineNeitherHappensNorStandsInForThisOnes) {
  environment["REFIT_ORDERED_AT_BOOT"] = "the-deleted-nodes-boot";
  EXPECT_THAT(reboot(), Exits(0));
  EXPECT_EQ(trace(), "");
  environment["REFIT_ORDERED_AT_BOOT"] = "first-boot";
  EXPECT_THAT(reboot(), Exits(terminated));
  boot("first-boot", 9000);  // A node that is a container keeps its kernel's boot ID.
  EXPECT_THAT(reboot(), Exits(0));
  EXPECT_EQ(trace(), "reboot\n");
}

}  // namespace
}  // namespace refit::agent::test
