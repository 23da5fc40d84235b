#pragma once

#include <string_view>

#include "agent/files.hpp"
#include "agent/settings.hpp"

namespace refit::agent {

// The host's file with the output of one run of a step, or of one interrupt.
class RunLog {
 public:
  static constexpr std::size_t runs_kept = 5;

  // Creates "<name>-<time>.log" below the log directory, unless logs are off. Older logs of that name are
  // pruned now, since an agent that reboots its host gets no later chance.
  [[nodiscard]] static Result<RunLog> create(const Settings& settings, const Path& name);

  // A log that cannot be written is given up with a warning: a full disk is no reason to cut a step short.
  void append(std::string_view bytes);

 private:
  Descriptor file_;
  Path path_;
};

}  // namespace refit::agent
