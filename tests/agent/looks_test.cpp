#include "base/host_probe.hpp"
#include "node.hpp"

namespace refit::agent::test {
namespace {

class Probes : public OnANode {
 protected:
  std::string ask(std::string_view when, std::optional<host::Sign> known = {}) {
    const host::ProbeRequest request{parse_json(when).value().as_object(), known};
    EXPECT_THAT(agent({"probe", "/root", request.encode()}), Exits(0));
    return termination_message();
  }
};

TEST_F(Probes, AFileIsLookedForThroughTheHostsOwnLinks) {
  fs::create_directories(host("/elsewhere"));
  fs::create_directory_symlink("/elsewhere", host("/link"));
  EXPECT_THAT(ask(R"({"hostFile": "/link/ill"})"), HasSubstr("Absent"));
  write(host("/elsewhere/ill"), "");
  EXPECT_EQ(ask(R"({"hostFile": "/link/ill"})"), R"({"sign":"Present","message":"the host has /link/ill"})");
}

TEST_F(Probes, OnlyTheListedCodesMeanTheCauseAndOnlyOneMeansAllIsWell) {
  program("look", "exit $1");
  const auto sign = [&](int code, std::string_view listed) {
    const auto answer = parse_json(ask(
        fmt::format(R"({{"hostCommand": {{"command": ["look", "{}"], "exitCodes": {}}}}})", code, listed)));
    return JsonView(*answer)["sign"].string();
  };
  EXPECT_EQ(sign(0, "[1]"), "Absent");
  EXPECT_EQ(sign(1, "[1]"), "Present");
  EXPECT_EQ(sign(2, "[1]"), "Unknown");
  EXPECT_EQ(sign(0, "[0]"), "Present");
  EXPECT_EQ(sign(1, "[0]"), "Absent");
}

TEST_F(Probes, AMissingProgramIsNoCause) {
  EXPECT_EQ(ask(R"({"hostCommand": {"command": ["absent"]}})"),
            R"({"sign":"Unknown","message":"the node has no absent in PATH"})");
  EXPECT_THAT(ask(R"({"hostCommand": {"command": ["/absent"]}})"), HasSubstr("Unknown"));
}

TEST_F(Probes, ItGoesOnLookingUntilItHasNews) {
  program("look", "[ -e /seen ] && exit 1; : >/seen");
  EXPECT_THAT(ask(R"({"hostCommand": {"command": ["look"], "every": "5s"}})", host::Sign::Absent),
              HasSubstr("Present"));
}

TEST_F(Probes, UptimeCountsFromTheStartOfTheHostsInit) {
  boot("one", 0);
  EXPECT_THAT(ask(R"({"uptime": "1s"})"), HasSubstr("Present"));
  EXPECT_THAT(ask(R"({"uptime": "100000h"})"), HasSubstr("Absent"));
}

class Verifying : public OnANode {
 protected:
  void SetUp() override {
    OnANode::SetUp();
    if (IsSkipped()) return;
    script("work.sh", "echo work >>/trace");
    script("check.sh", "[ -e /fine ] || { echo not fine; exit 3; }");
    configure({{"apply", list(step("work.sh"))}, {"apply-check", list(step("check.sh"))}});
    for (const char* name : {"edited", "gone", "kept", "opened"})
      write(package("root_dir/etc/demo") / name, "shipped");
    write(host("/fine"), "");
    ASSERT_THAT(run("apply"), Exits(0));
  }

  std::string verify() {
    fs::copy(package(""), host("/.verify-demo"), fs::copy_options::recursive);
    EXPECT_THAT(agent({"verify", "/root", "/.verify-demo", "apply-check", "config-check"}), Exits(0));
    return termination_message();
  }
};

TEST_F(Verifying, AHostAsItWasLeftHasNoDrift) { EXPECT_EQ(verify(), "[]"); }

TEST_F(Verifying, ItListsWhatDiffersAndChangesNothing) {
  write(host("/etc/demo/edited"), "shipper");
  fs::remove(host("/etc/demo/gone"));
  fs::permissions(host("/etc/demo/opened"), fs::perms::all);
  fs::remove(host("/fine"));
  const auto before = host_files();
  EXPECT_EQ(
      verify(),
      R"(["/etc/demo/edited has other content","/etc/demo/gone is missing","/etc/demo/opened has mode 777, not 644",)"
      R"("apply-check step check.sh exited 3: not fine"])");
  EXPECT_EQ(host_files(), before);
  EXPECT_EQ(trace(), "work\n");
}

TEST_F(Verifying, ItRunsNoModeThatDoesWorkAndRemovesNoOtherFolder) {
  EXPECT_THAT(agent({"verify", "/root", "/package", "apply-check"}), Exits(1));
  fs::copy(package(""), host("/.verify-demo"), fs::copy_options::recursive);
  EXPECT_THAT(agent({"verify", "/root", "/.verify-demo", "apply"}), Exits(1));
  EXPECT_EQ(trace(), "work\n");
}

}  // namespace
}  // namespace refit::agent::test
