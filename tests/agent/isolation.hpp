#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace refit::agent::test {

struct Finished {
  int code = 0;  // 128 + N for a death by signal N.
  std::string out;
  std::string err;
};

// Runs a program with `root` as its only file system, in new mount, PID, network, IPC and UTS namespaces, and
// without the capabilities to mount, make devices or reboot. The machine's root is unmounted there and no
// real /proc or /dev is given, so nothing that the program does can reach the machine. If any of this cannot
// be arranged the program is not started. Whatever it leaves running is killed.
[[nodiscard]] Finished run_isolated(const std::filesystem::path& root, std::vector<std::string> arguments,
                                    const StringMap& environment);

}  // namespace refit::agent::test
