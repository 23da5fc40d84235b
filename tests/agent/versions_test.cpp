#include "node.hpp"

namespace refit::agent::test {
namespace {

// Each stage has two steps that run once. The first says that it ran; the second fails while /broken exists.
class ChangedVersions : public OnANode {
 protected:
  [[nodiscard]] bool passes(const std::string& stage, std::string_view version) const {
    script("say.sh", fmt::format("echo $1 {} >>/trace", version));
    script("try.sh", "test ! -e /broken");
    script("check.sh", "true");
    const json::object named{{"arguments", list(stage)}};
    configure({{stage, list(step("say.sh", named), step("try.sh", named))},
               {stage + "-check", list(step("check.sh"))}},
              {{"package_version", version}});
    return run(stage).code == 0 && run(stage + "-check").code == 0;
  }

  void succeed(const std::string& stage, std::string_view version) const {
    ASSERT_TRUE(passes(stage, version)) << termination_message();
  }

  void fail_at(const std::string& stage, std::string_view version) const {
    write(host("/broken"), "");
    ASSERT_FALSE(passes(stage, version));
    fs::remove(host("/broken"));
  }

  // A host with 1.0.0's flags, as agents that kept those of every version left it.
  void inherit(std::string_view history) const {
    succeed("apply", "1.0.0");
    write(state("history/demo.json"), history);
    write(host("/trace"), "");
  }
};

TEST_F(ChangedVersions, StepsThatRunOnceRunAgainAfterAnotherVersion) {
  for (const auto& [stage, version] :
       {std::pair{"apply", "1.0.0"}, {"upgrade", "3.0.0"}, {"apply", "1.0.0"}}) {
    succeed(stage, version);
    succeed("post-interrupt", version);
  }
  EXPECT_THAT(trace(), testing::EndsWith("post-interrupt 3.0.0\napply 1.0.0\npost-interrupt 1.0.0\n"));
}

TEST_F(ChangedVersions, AlsoAfterOneWhoseFirstStepFailed) {
  succeed("apply", "1.0.0");
  configure({{"upgrade", list(step("try.sh"))}, {"upgrade-check", list(step("check.sh"))}},
            {{"package_version", "2.0.0"}});
  write(host("/broken"), "");
  ASSERT_THAT(run("upgrade"), Exits(1));
  fs::remove(host("/broken"));
  succeed("apply", "1.0.0");
  EXPECT_EQ(trace(), "apply 1.0.0\napply 1.0.0\n");
}

TEST_F(ChangedVersions, AlsoAfterAnUninstallThatDidNotFinish) {
  succeed("apply", "1.0.0");
  fail_at("uninstall", "1.0.0");
  succeed("apply", "1.0.0");
  EXPECT_EQ(trace(), "apply 1.0.0\nuninstall 1.0.0\napply 1.0.0\n");
}

TEST_F(ChangedVersions, ButNotInARetryOrARerun) {
  succeed("apply", "3.0.0");
  fail_at("apply", "1.0.0");
  succeed("apply", "1.0.0");
  succeed("apply", "1.0.0");
  EXPECT_EQ(trace(), "apply 3.0.0\napply 1.0.0\n");
}

TEST_F(ChangedVersions, InheritedFlagsOfAReplacedVersionDoNotCount) {
  inherit(R"({"current-version": "3.0.0", "history": [{"version": "3.0.0"}, {"version": "1.0.0"}]})");
  succeed("apply", "1.0.0");
  EXPECT_EQ(trace(), "apply 1.0.0\n");
}

TEST_F(ChangedVersions, NorDoThoseFromBeforeAnInheritedAttempt) {
  inherit(R"({"current-version": "1.0.0", "history": [{"version": "1.0.0"}]})");
  write(state("flags/demo/2.0.0/a.sh_W11fWzBd"), "");
  succeed("apply", "1.0.0");
  EXPECT_EQ(trace(), "apply 1.0.0\n");
}

TEST_F(ChangedVersions, InheritedFlagsOfTheInstalledVersionDo) {
  inherit(R"({"current-version": "1.0.0", "history": [{"version": "1.0.0"}, {"version": "0.9.0"}]})");
  write(state("flags/demo/0.9.0/a.sh_W11fWzBd"), "");
  succeed("apply", "1.0.0");
  EXPECT_EQ(trace(), "");
}

}  // namespace
}  // namespace refit::agent::test
