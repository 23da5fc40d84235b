#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "isolation.hpp"
#include "package.hpp"

namespace refit::agent::test {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

// A throw-away container that holds the real agent, with a throw-away host at its /root. The host's /proc is
// plain files, so a test can say when it boots.
class OnANode : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] fs::path container(std::string_view path) const {
    return root_ / fs::path(path).relative_path();
  }
  [[nodiscard]] fs::path host(std::string_view path) const { return container("/root" + std::string(path)); }
  [[nodiscard]] fs::path package(std::string_view path) const { return host("/package") / path; }
  [[nodiscard]] fs::path state(std::string_view path) const { return host("/etc/skyhook") / path; }

  static void write(const fs::path& path, std::string_view content);
  // "<missing>" if it cannot be read.
  [[nodiscard]] static std::string read(const fs::path& path);
  // Sorted.
  [[nodiscard]] static std::vector<std::string> names_in(const fs::path& directory);

  // A shell script in the package's skyhook_dir, without permission to execute.
  void script(std::string_view name, std::string_view body) const;
  void configure(const json::object& modes, const json::object& changes = {}) const;
  // A package whose stage has one step, work.sh, and a check that passes.
  void one_step(const std::string& stage, std::string_view body, const json::object& changes = {}) const;
  void boot(std::string_view id, int init_start) const;
  // A stand-in for one of the host's programs, by default in /usr/sbin. It notes each call in the trace and
  // then runs `body`.
  void program(const fs::path& path, std::string_view body = "") const;

  static void mount_disk(const fs::path& directory, const std::string& size, unsigned long flags = 0);
  // Makes `source` appear at `target`, read-only.
  static void lend(const fs::path& source, const fs::path& target);

  // The mode and content of each, with times blanked. Logs and the trace are left out.
  [[nodiscard]] StringMap host_files() const;
  // The host's files after `work`, which is then undone.
  [[nodiscard]] StringMap undisturbed(const std::function<void()>& work) const;
  // Calls `victim` and then `after`, each time on the host as it is now. The first agent that `victim` runs
  // is killed at its first write, then at its second, and so on until it has none left.
  void kill_at_each_write(const std::function<void()>& victim, const std::function<void()>& after,
                          int signal = SIGKILL);

  [[nodiscard]] Finished isolated(const std::function<int()>& work) const {
    return run_isolated(root_, work);
  }
  [[nodiscard]] Finished agent(std::vector<std::string> arguments) const;
  [[nodiscard]] Finished run(const std::string& mode) const { return agent({mode, "/root", "/package"}); }
  [[nodiscard]] std::string termination_message() const { return read(container("/dev/termination-log")); }
  // What scripts have appended to the host's /trace.
  [[nodiscard]] std::string trace() const { return read(host("/trace")); }

  StringMap environment;

 private:
  void copy_tree(const std::string& from, const std::string& to) const;

  fs::path root_;
  int sweeps_ = 0;
  int fatal_signal_ = SIGKILL;
  mutable int fatal_write_ = 0;
  mutable bool past_last_write_ = false;
};

MATCHER_P(Exits, code, "") {
  *result_listener << "it exited " << arg.code << " after printing\n" << arg.out << arg.err;
  return arg.code == code;
}

}  // namespace refit::agent::test
