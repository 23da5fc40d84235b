#include "isolation.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>

#include "base/file.hpp"

namespace refit::agent::test {
namespace {

// For a child process, which must never return into the test program.
void require(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  _exit(125);
}

int in_child(const std::function<int()>& work) {
  const pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) {
    require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "prctl");
    _exit(work());
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void redirect(int stream, const std::string& path, int flags) {
  const int file = open(path.c_str(), flags, 0600);
  require(file >= 0 && dup2(file, stream) == stream, path.c_str());
}

void leave_the_machine(const char* root) {
  closefrom(STDERR_FILENO + 1);
  require(unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) == 0, "unshare");
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "making mounts private");
  require(mount(root, root, nullptr, MS_BIND, nullptr) == 0 && chdir(root) == 0, "mounting the new root");
  require(syscall(SYS_pivot_root, ".", ".") == 0, "pivot_root");
  require(umount2(".", MNT_DETACH) == 0 && chdir("/") == 0, "unmounting the old root");
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (capability != CAP_SYS_CHROOT)
      require(prctl(PR_CAPBSET_DROP, capability) == 0, "dropping a capability");
  }
}

int execute(std::vector<std::string>& arguments, const StringMap& environment) {
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> pointers(arguments.size() + 1, nullptr);
  for (std::size_t index = 0; index < arguments.size(); ++index) pointers[index] = arguments[index].data();
  execv(pointers.front(), pointers.data());
  std::perror(pointers.front());
  return 126;
}

}  // namespace

Finished run_isolated(const std::filesystem::path& root, std::vector<std::string> arguments,
                      const StringMap& environment) {
  const std::string out = root / "stdout";
  const std::string err = root / "stderr";
  const int code = in_child([&] {
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC);
    redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC);
    leave_the_machine(root.c_str());
    alarm(120);  // Ends a test that hangs.
    // The first child is PID 1, which signals treat specially. On a node the agent is not.
    return in_child([&] { return in_child([&] { return execute(arguments, environment); }); });
  });
  constexpr std::size_t max_bytes = 64 << 20;
  return {code, read_file(out, max_bytes).value(), read_file(err, max_bytes).value()};
}

}  // namespace refit::agent::test
