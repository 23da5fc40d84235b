#pragma once

#include <csignal>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace refit::agent::test {

struct Finished {
  int code = 0;  // 128 + N for a death by signal N.
  std::string out;
  std::string err;
};

inline constexpr int terminated = 128 + SIGTERM;
inline constexpr int killed = 128 + SIGKILL;

// Gives the test program mounts of its own and a network with nothing but loopback, which also has the
// address 192.0.2.1 since kubeadm wants a global one. False if it cannot.
[[nodiscard]] bool enter_private_namespaces();

// Runs `work` in a process that has `root` as its only file system, the test program's private network, new
// mount, PID, IPC and UTS namespaces, and, in any program that it starts, no capability to mount, make
// devices or reboot. The machine's root is unmounted there and no real /proc or /dev is given, so nothing
// that it does can reach the machine. If any of this cannot be arranged it is not started. Whatever it
// leaves running is killed.
[[nodiscard]] Finished run_isolated(const std::filesystem::path& root, const std::function<int()>& work);

// Work for run_isolated, which becomes a program.
[[nodiscard]] int execute(std::vector<std::string> arguments, const StringMap& environment);

// Work for run_isolated, which runs `work` in a child and gives its code.
[[nodiscard]] int in_child(const std::function<int()>& work);

// The same, but the program that `work` becomes gets `signal` just before its `count`th write. A write is a
// system call that changes a file system, starts a process, or exits. The code is `killed` if the signal was
// sent at all.
[[nodiscard]] int signalled_at_write(int count, int signal, const std::function<int()>& work);

// A child that does `work` until it is destroyed.
class Background {
 public:
  explicit Background(const std::function<int()>& work);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

 private:
  pid_t child_;
};

}  // namespace refit::agent::test
