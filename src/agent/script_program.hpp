#pragma once

#include <optional>
#include <string>

#include "agent/config.hpp"
#include "agent/host.hpp"
#include "agent/process.hpp"

namespace refit::agent {

struct Upgrade {
  std::string previous_version;
  std::string current_version;
};

[[nodiscard]] Result<> require_exec_mount(const Path& file);

// The program, arguments, variables and place of a script, which is made fit to run. `environment` is the
// agent's own.
[[nodiscard]] Result<Program> program_for(const Script& script, const Host& host,
                                          const StringMap& environment,
                                          const std::optional<Upgrade>& upgrade);

}  // namespace refit::agent
