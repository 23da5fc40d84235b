#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/files.hpp"
#include "agent/run_log.hpp"
#include "base/json.hpp"

namespace refit::agent {

struct Command {
  std::vector<std::string> arguments;  // The first is the program's path. No shell reads them.
  StringMap environment;
  Path working_directory;
  const Descriptor* root = nullptr;  // Another root than the agent's, to run in.
};

struct Outcome {
  std::optional<int> exit_code;
  std::optional<int> signal;  // With neither of the two, the program did not start.
  std::string summary;        // "exited 3"
  std::string last_lines;     // As OutputTail gives them.

  [[nodiscard]] static Outcome not_started(std::string_view why);
  // One number for any ending: a signal's is negative, and 127 is no start.
  [[nodiscard]] int code() const { return signal ? -*signal : exit_code.value_or(127); }
};

// Returns once the program has ended and its output is closed, which its children may delay. The output
// goes, as it comes, to `log` and to the agent's own streams.
[[nodiscard]] Outcome run_command(const Command& command, RunLog& log);

// The first executable of that name in the directories of the environment's PATH.
[[nodiscard]] std::optional<std::string> find_program(std::string_view name, const StringMap& environment);

}  // namespace refit::agent
