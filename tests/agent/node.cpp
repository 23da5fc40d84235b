#include "node.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/file.hpp"

namespace refit::agent::test {

void OnANode::SetUp() {
  if (geteuid() != 0) GTEST_SKIP() << "the agent changes its root, which only root may do";
  if (!fs::exists("/bin/busybox")) GTEST_SKIP() << "the throw-away host needs the package busybox-static";
  std::string directory = fs::temp_directory_path() / "refit-agent-test-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  root_ = directory;

  for (const fs::path& top : {container("/"), host("/")}) {
    for (const char* name : {"bin", "etc", "proc/self"}) fs::create_directories(top / name);
    fs::copy_file("/bin/busybox", top / "bin/busybox");
    fs::create_symlink("busybox", top / "bin/sh");
    fs::create_symlink("/bin/busybox", top / "proc/self/exe");  // How its shell starts its other commands.
    write(top / "dev/null", "");
  }
  const Finished probe = run_isolated(root_, {"/bin/sh", "-c", "test ! -e " + directory}, {});
  if (probe.code != 0) GTEST_SKIP() << "cannot run a static busybox in namespaces of its own: " << probe.err;

  fs::copy_file(REFIT_AGENT, container("/refit-agent"));
  write(container("/dev/termination-log"), "");
  write(host("/trace"), "");
  boot("first-boot", 7);
}

void OnANode::TearDown() {
  if (!root_.empty()) fs::remove_all(root_);
}

void OnANode::write(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << content;
}

std::string OnANode::read(const fs::path& path) { return read_file(path, 64 << 20).value_or("<missing>"); }

std::vector<std::string> OnANode::names_in(const fs::path& directory) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void OnANode::script(std::string_view name, std::string_view body) const {
  write(package("skyhook_dir") / name, fmt::format("#!/bin/sh\n{}\n", body));
}

void OnANode::configure(const json::object& modes, const json::object& changes) const {
  write(package("config.json"), config_text(modes, changes));
}

void OnANode::one_step(const std::string& stage, std::string_view body, const json::object& changes) const {
  script("work.sh", body);
  script("work_check.sh", "true");
  configure({{stage, list(step("work.sh", changes))}, {stage + "-check", list(step("work_check.sh"))}});
}

void OnANode::boot(std::string_view id, int init_start) const {
  write(host("/proc/sys/kernel/random/boot_id"), fmt::format("{}\n", id));
  write(host("/proc/1/stat"),
        fmt::format("1 (in) it) S 0 1 1 0 -1 4194560 9 9 0 0 3 4 5 6 20 0 1 0 {} 1234 56\n", init_start));
}

Finished OnANode::agent(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "/refit-agent");
  return run_isolated(root_, std::move(arguments), environment);
}

}  // namespace refit::agent::test
