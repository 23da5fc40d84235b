#pragma once

#include <string>
#include <vector>

#include "agent/config.hpp"
#include "agent/files.hpp"

namespace refit::authoring {

using agent::Path;

struct Finding {
  Path file;
  std::size_t line = 1;
  bool is_fault = true;  // Otherwise a warning.
  std::string message;

  // As compilers print it, which editors can follow.
  [[nodiscard]] std::string text() const;
};

struct Verdict {
  agent::Config config;  // Fit to run only if there are no faults.
  std::vector<Finding> findings;

  [[nodiscard]] std::size_t faults() const;
};

// What the agent would refuse or warn of, and programs that no node could start. It runs nothing.
[[nodiscard]] Result<Verdict> validate_package(const Path& package);

}  // namespace refit::authoring
