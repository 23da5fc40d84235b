#include "isolation.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <set>

#include "agent/files.hpp"
#include "base/file.hpp"

namespace refit::agent::test {
namespace {

// For a child process, which must never return into the test program.
void require(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  _exit(125);
}

pid_t start_child(const std::function<int()>& work) {
  const pid_t child = fork();
  require(child >= 0, "fork");
  if (child > 0) return child;
  require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "prctl");
  _exit(work());
}

int next_status(pid_t child) {
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  return status;
}

int code_of(int status) { return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status); }

void redirect(int stream, const std::string& path, int flags) {
  const int file = open(path.c_str(), flags, 0600);
  require(file >= 0 && dup2(file, stream) == stream, path.c_str());
}

void leave_the_machine(const char* root) {
  closefrom(STDERR_FILENO + 1);
  require(enter_private_namespaces(), "leaving the machine's network");
  require(unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS) == 0, "unshare");
  require(mount(root, root, nullptr, MS_BIND | MS_REC, nullptr) == 0 && chdir(root) == 0,
          "mounting the new root");
  require(syscall(SYS_pivot_root, ".", ".") == 0, "pivot_root");
  require(umount2(".", MNT_DETACH) == 0 && chdir("/") == 0, "unmounting the old root");
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (capability != CAP_SYS_CHROOT)
      require(prctl(PR_CAPBSET_DROP, capability) == 0, "dropping a capability");
  }
}

bool bring_up_loopback() {
  const Descriptor any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{.ifr_ifrn = {"lo"}};
  request.ifr_flags = IFF_UP;
  ifreq alias{.ifr_ifrn = {"lo:1"}};
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {inet_addr("192.0.2.1")}};
  std::memcpy(&alias.ifr_addr, &address, sizeof address);
  return ioctl(any.get(), SIOCSIFFLAGS, &request) == 0 && ioctl(any.get(), SIOCSIFADDR, &alias) == 0;
}

bool is_write(const __ptrace_syscall_info& call) {
  static const std::set<std::uint64_t> always{
      SYS_mkdirat, SYS_unlinkat, SYS_renameat2, SYS_symlinkat, SYS_linkat,    SYS_fchmod,  SYS_fchmodat,
      SYS_fchown,  SYS_sendfile, SYS_pwrite64,  SYS_writev,    SYS_ftruncate, SYS_clone,   SYS_exit_group,
#ifdef SYS_mkdir  // Newer architectures lack these.
      SYS_mkdir,   SYS_rmdir,    SYS_unlink,    SYS_rename,    SYS_renameat,  SYS_symlink, SYS_link,
      SYS_chmod,
#endif
  };
  if (call.op != PTRACE_SYSCALL_INFO_ENTRY) return false;
  if (call.entry.nr == SYS_openat) return (call.entry.args[2] & (O_CREAT | O_TRUNC)) != 0;
  if (call.entry.nr == SYS_write) return call.entry.args[0] > STDERR_FILENO && call.entry.args[2] > 0;
  return always.contains(call.entry.nr);
}

}  // namespace

bool enter_private_namespaces() {
  static const bool entered = unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 &&
                              mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                              bring_up_loopback();
  return entered;
}

Finished run_isolated(const std::filesystem::path& root, const std::function<int()>& work) {
  const std::string out = root / "stdout";
  const std::string err = root / "stderr";
  const int code = in_child([&] {
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC);
    redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC);
    leave_the_machine(root.c_str());
    alarm(120);  // Ends a test that hangs.
    // The first child is PID 1, which signals treat specially. On a node the agent is not.
    return in_child([&] { return in_child(work); });
  });
  constexpr std::size_t max_bytes = 64 << 20;
  return {code, read_file(out, max_bytes).value(), read_file(err, max_bytes).value()};
}

int execute(std::vector<std::string> arguments, const StringMap& environment) {
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> pointers(arguments.size() + 1, nullptr);
  for (std::size_t index = 0; index < arguments.size(); ++index) pointers[index] = arguments[index].data();
  execv(pointers.front(), pointers.data());
  std::perror(pointers.front());
  return 126;
}

int in_child(const std::function<int()>& work) { return code_of(next_status(start_child(work))); }

int signalled_at_write(int count, int signal, const std::function<int()>& work) {
  const pid_t child = start_child([&] {
    require(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0, "ptrace");
    return work();
  });
  next_status(child);  // It stops at its exec.
  require(ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD) == 0, "ptrace");
  for (long delivered = 0;;) {
    ptrace(PTRACE_SYSCALL, child, nullptr, delivered);
    const int status = next_status(child);
    if (!WIFSTOPPED(status)) return count <= 0 ? killed : code_of(status);
    delivered = WSTOPSIG(status) == (SIGTRAP | 0x80) ? 0 : WSTOPSIG(status);
    __ptrace_syscall_info call{};
    if (delivered != 0 || ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) < 0) continue;
    if (is_write(call) && --count == 0) kill(child, signal);
  }
}

Background::Background(const std::function<int()>& work) : child_(start_child(work)) {}

Background::~Background() {
  kill(child_, SIGKILL);
  next_status(child_);
}

}  // namespace refit::agent::test
