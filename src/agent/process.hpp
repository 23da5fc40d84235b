#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/files.hpp"
#include "agent/run_log.hpp"
#include "base/json.hpp"

namespace refit::agent {

using Clock = std::chrono::steady_clock;

// When a program's process group gets SIGTERM, and when SIGKILL.
struct Deadline {
  Clock::time_point terminate_at;
  Clock::time_point kill_at;
};

struct Program {
  std::vector<std::string> arguments;  // The first is the program's path. No shell reads them.
  StringMap environment;
  Path working_directory;
  const Descriptor* root = nullptr;  // Another root than the agent's, to run in.
  const Descriptor* base = nullptr;  // Where a relative working directory starts. It may be outside the root.
  bool one_stream = false;           // Errors go to the standard output, which keeps the order of the two.
  std::optional<Deadline> deadline;
};

struct Ending {
  std::optional<int> exit_code;
  std::optional<int> signal;  // With neither of the two, the program did not start.
  std::string summary;        // "exited 3"
  std::string last_lines;     // As OutputTail gives them.
  bool timed_out = false;

  [[nodiscard]] static Ending not_started(std::string_view why);
  // One number for any ending: a signal's is negative, and 127 is no start.
  [[nodiscard]] int code() const { return signal ? -*signal : exit_code.value_or(127); }
};

// `stream` is STDOUT_FILENO or STDERR_FILENO.
using OutputSink = std::function<void(int stream, std::string_view bytes)>;

// Returns once the program has ended and its output is closed. A process that it leaves behind can delay
// that: without a deadline for as long as it likes, and with one by two seconds.
[[nodiscard]] Ending run_program(const Program& program, const OutputSink& sink);
// The output goes, as it comes, to `log` and to the agent's own streams.
[[nodiscard]] Ending run_logged(const Program& program, RunLog& log);

// Whether a program that has ended left a process behind.
[[nodiscard]] bool descendants_remain();

// The first executable of that name in the directories of the environment's PATH.
[[nodiscard]] std::optional<std::string> find_program(std::string_view name, const StringMap& environment);

}  // namespace refit::agent
