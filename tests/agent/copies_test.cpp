#include "base/time.hpp"
#include "node.hpp"

namespace refit::agent::test {
namespace {

constexpr std::string_view first_uid = "0a1b2c3d-0000-4000-8000-000000000001";
constexpr std::string_view second_uid = "0a1b2c3d-0000-4000-8000-000000000002";

class Copies : public OnANode {
 protected:
  void SetUp() override {
    OnANode::SetUp();
    if (IsSkipped()) return;
    environment["SKYHOOK_AGENT_WRITE_LOGS"] = "false";
    write(host("/proc/1/mountinfo"), "");
    one_step("apply", "true");
  }

  // Gives its name.
  std::string copy(std::string_view package_and_version, int generation,
                   std::string_view uid = first_uid) const {
    auto name = fmt::format("{}-{}-{}", package_and_version, uid, generation);
    fs::create_directories(state(name));
    fs::copy(package(""), state(name), fs::copy_options::recursive);
    return name;
  }
  [[nodiscard]] Finished check(const std::string& name) const {
    return agent({"apply-check", "/root", "/etc/skyhook/" + name});
  }
  [[nodiscard]] std::vector<std::string> left() const {
    auto names = names_in(state(""));
    std::erase_if(names, [](const std::string& name) { return name == "flags" || name == "history"; });
    return names;
  }
};

TEST_F(Copies, OfEachPackageAreCutToTheTwoLatestOnceACheckHasPassed) {
  copy("demo-3.0.0-rc.1", 8);
  copy("demo-v2", 2);
  const auto before = copy("demo-2.0.0", 9);
  const auto current = copy("demo-1.0.0", 10);
  copy("demo-12-x-1.0", 1);
  const std::array others{copy("demo-12-x-1.0", 3), copy("demo-12-x-1.0", 4)};
  write(state(current) / "skyhook_dir/work_check.sh", "#!/bin/sh\ntest -e /mended");
  ASSERT_THAT(agent({"apply", "/root", "/etc/skyhook/" + current}), Exits(0));
  ASSERT_THAT(check(current), Exits(1));
  EXPECT_THAT(left(), SizeIs(7));
  write(host("/mended"), "");
  ASSERT_THAT(check(current), Exits(0));
  EXPECT_THAT(left(), testing::UnorderedElementsAre(before, current, others[0], others[1]));
}

TEST_F(Copies, OfAnEarlierSkyhookOfTheNameGoFirstAndNoClockCostsThePresentOnes) {
  const auto now = std::chrono::file_clock::now();
  for (const int generation : {7, 8, 9}) fs::last_write_time(state(copy("demo-1.0.0", generation)), now - 1h);
  const auto current = copy("demo-1.0.0", 1, second_uid);
  ASSERT_THAT(check(current), Exits(0));
  EXPECT_THAT(left(), ElementsAre(testing::EndsWith("1-9"), current));

  for (const int generation : {7, 8}) fs::last_write_time(state(copy("other-1.0.0", generation)), now + 1h);
  const auto sibling = copy("other-1.0.0", 1, second_uid);
  ASSERT_THAT(check(current), Exits(0));
  EXPECT_TRUE(fs::exists(state(sibling)));
}

TEST_F(Copies, StayWhileAProcessOrAMountUsesThem) {
  std::vector<std::string> paths;
  for (int generation = 1; generation <= 10; ++generation)
    paths.push_back("/etc/skyhook/" + copy("demo-1.0.0", generation));
  const auto current = copy("demo-1.0.0", 11);
  fs::create_directories(host("/proc/7/fd"));
  fs::create_directories(host("/proc/7/ns"));
  fs::create_symlink("mnt:[2]", host("/proc/7/ns/mnt"));
  fs::create_symlink("/root" + paths[1], host("/proc/7/cwd"));
  fs::create_symlink(paths[2] + "/skyhook_dir/daemon", host("/proc/7/exe"));
  fs::create_symlink(paths[3] + "/config.json", host("/proc/7/fd/3"));
  write(host("/proc/7/cmdline"),
        fmt::format("python3{0}--script={1}/x.py{0}{2}{0}", '\0', paths[4], paths[9]));
  write(host("/proc/7/mountinfo"), fmt::format("9 1 8:1 {} /data rw - ext4 /dev/sda rw\n", paths[5]));
  write(host("/proc/1/mountinfo"), fmt::format("8 1 0:5 / {}/dev rw - devtmpfs udev rw\n", paths[6]));
  ASSERT_THAT(check(current), Exits(0));
  std::string kept;
  for (const auto& path : paths) kept += fs::exists(host(path)) ? 'k' : '-';
  EXPECT_EQ(kept, "-kkkkkk--k");

  fs::remove_all(host("/proc/7"));
  write(host("/proc/1/mountinfo"), "");
  ASSERT_THAT(check(current), Exits(0));
  EXPECT_THAT(left(), SizeIs(2));
}

TEST_F(Copies, StayIfTheirUseCannotBeJudgedAndFailNoStage) {
  for (const int generation : {1, 2}) copy("demo-1.0.0", generation);
  fs::remove(host("/proc/1/mountinfo"));
  const Finished checked = check(copy("demo-1.0.0", 3));
  EXPECT_THAT(checked, Exits(0));
  EXPECT_THAT(checked.err, HasSubstr("old copies of packages stay"));
  EXPECT_THAT(left(), SizeIs(3));
}

TEST_F(Copies, AreAllThatGoesWhereverTheAgentIsKilled) {
  write(host("/precious/file"), "kept");
  fs::create_symlink("/precious", state(copy("demo-1.0.0", 2)) / "link");
  fs::create_symlink("/precious", state(fmt::format("demo-1.0.0-{}-1", first_uid)));
  write(state("notes-1.0.0-backup-1/file"), "");
  copy("demo-1.0.0", 3);
  const auto current = copy("demo-1.0.0", 4);
  kill_at_each_write(
      [&] { std::ignore = check(current); },
      [&] {
        ASSERT_THAT(check(current), Exits(0));
        using testing::EndsWith;
        EXPECT_THAT(left(), ElementsAre(EndsWith("1-1"), EndsWith("1-3"), current, "notes-1.0.0-backup-1"));
        EXPECT_EQ(read(host("/precious/file")), "kept");
      });
}

}  // namespace
}  // namespace refit::agent::test
