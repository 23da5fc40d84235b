#include "node.hpp"

#include <re2/re2.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/file.hpp"

namespace refit::agent::test {

void OnANode::SetUp() {
  if (geteuid() != 0) GTEST_SKIP() << "the agent changes its root, which only root may do";
  if (!fs::exists("/bin/busybox")) GTEST_SKIP() << "the throw-away host needs the package busybox-static";
  if (!enter_private_namespaces()) GTEST_SKIP() << "cannot make mount and network namespaces";
  std::string directory = fs::temp_directory_path() / "refit-agent-test-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  root_ = directory;
  mount_disk(root_, "1g");

  for (const fs::path& top : {container("/"), host("/")}) {
    for (const char* name : {"bin", "etc", "proc/self"}) fs::create_directories(top / name);
    fs::copy_file("/bin/busybox", top / "bin/busybox");
    fs::create_symlink("busybox", top / "bin/sh");
    fs::create_symlink("/bin/busybox", top / "proc/self/exe");  // How its shell starts its other commands.
    write(top / "dev/null", "");
  }
  const Finished probe = isolated([&] { return execute({"/bin/sh", "-c", "test ! -e " + directory}, {}); });
  if (probe.code != 0) GTEST_SKIP() << "cannot run a static busybox in namespaces of its own: " << probe.err;

  lend(REFIT_AGENT, container("/refit-agent"));
  write(container("/dev/termination-log"), "");
  write(host("/trace"), "");
  boot("first-boot", 7);
}

void OnANode::TearDown() {
  if (root_.empty()) return;
  umount2(root_.c_str(), MNT_DETACH);
  fs::remove(root_);
}

void OnANode::mount_disk(const fs::path& directory, const std::string& size, unsigned long flags) {
  fs::create_directories(directory);
  ASSERT_EQ(mount("tmpfs", directory.c_str(), "tmpfs", flags, ("mode=755,size=" + size).c_str()), 0);
}

void OnANode::lend(const fs::path& source, const fs::path& target) {
  if (fs::is_directory(source)) fs::create_directories(target);
  if (!fs::exists(target)) write(target, "");
  ASSERT_EQ(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), 0);
  ASSERT_EQ(mount(nullptr, target.c_str(), nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY, nullptr), 0);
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

void OnANode::program(const fs::path& path, std::string_view body) const {
  const fs::path file = host((fs::path("/usr/sbin") / path).string());
  write(file, fmt::format("#!/bin/sh\necho {} \"$@\" >>/trace\n{}\n", path.filename().string(), body));
  fs::permissions(file, fs::perms::owner_all);
}

Finished OnANode::agent(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "/refit-agent");
  const auto become_agent = [&] { return execute(arguments, environment); };
  const int count = std::exchange(fatal_write_, 0);
  if (count == 0) return isolated(become_agent);
  Finished finished = isolated([&] { return signalled_at_write(count, fatal_signal_, become_agent); });
  past_last_write_ = finished.code != killed;
  return finished;
}

StringMap OnANode::host_files() const {
  static const RE2 time(R"(\d{4}-\d\d-\d\dT[:.0-9]+|\d{10}\.\d{6})");
  StringMap files;
  for (const auto& entry : fs::recursive_directory_iterator(host("/"))) {
    const std::string name = "/" + entry.path().lexically_relative(host("/")).string();
    if (name == "/bin/busybox" || name == "/trace" || name == "/var" || name.starts_with("/var/log"))
      continue;
    std::string content = entry.is_symlink()        ? fs::read_symlink(entry).string()
                          : entry.is_regular_file() ? read(entry)
                                                    : "";
    RE2::GlobalReplace(&content, time, "TIME");
    files[name] = fmt::format("{:o} {}", std::to_underlying(entry.symlink_status().permissions()), content);
  }
  return files;
}

void OnANode::copy_tree(const std::string& from, const std::string& to) const {
  fs::remove_all(container(to));
  ASSERT_THAT(isolated([&] { return execute({"/bin/busybox", "cp", "-a", from, to}, {}); }), Exits(0));
}

StringMap OnANode::undisturbed(const std::function<void()>& work) const {
  copy_tree("/root", "/pristine");
  work();
  StringMap files = host_files();
  copy_tree("/pristine", "/root");
  return files;
}

void OnANode::kill_at_each_write(const std::function<void()>& victim, const std::function<void()>& after,
                                 int signal) {
  if (ptrace(PTRACE_CONT, 0, nullptr, nullptr) < 0 && errno == ENOSYS) GTEST_SKIP() << "QEMU has no ptrace";
  fatal_signal_ = signal;
  copy_tree("/root", "/pristine");
  past_last_write_ = false;
  int count = 0;
  while (!past_last_write_ && !HasFailure()) {
    SCOPED_TRACE(fmt::format("killed at write {}", ++count));
    copy_tree("/pristine", "/root");
    fatal_write_ = count;
    victim();
    fs::remove_all(host("/var/log/skyhook"));  // Or the next log would wait for a second of its own.
    after();
  }
  EXPECT_GT(count, 3);
  RecordProperty(fmt::format("writes_{}", ++sweeps_), count);
  copy_tree("/pristine", "/root");
}

}  // namespace refit::agent::test
