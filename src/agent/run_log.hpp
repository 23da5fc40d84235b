#pragma once

#include <string_view>

#include "agent/files.hpp"
#include "agent/settings.hpp"

namespace refit::agent {

// The host's file with the output of one run of a step, or of one interrupt.
class RunLog {
 public:
  static constexpr std::size_t runs_kept = 5;
  static constexpr std::size_t max_bytes = 32 << 20;

  // Creates "<name>-<time>.log" below the log directory, unless logs are off. Older logs of that name are
  // pruned now, since an agent that reboots its host gets no later chance.
  [[nodiscard]] static Result<RunLog> create(const Settings& settings, const Path& name);

  // A log that is too long or cannot be written is given up with a warning. The step goes on.
  void append(std::string_view bytes);

 private:
  void give_up(std::string_view why);

  Descriptor file_;
  Path path_;
  std::size_t size_ = 0;
};

}  // namespace refit::agent
