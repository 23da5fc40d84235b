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

// Gives the test program mounts of its own and a network with nothing but loopback. False if it cannot.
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

// The same, but the program that `work` becomes gets SIGKILL just before its `count`th write. A write is a
// system call that changes a file system, starts a process, or exits. Only the count that finds it at its
// exit gives `killed_at_exit`.
[[nodiscard]] int killed_at_write(int count, const std::function<int()>& work);
inline constexpr int killed_at_exit = 200;

}  // namespace refit::agent::test
