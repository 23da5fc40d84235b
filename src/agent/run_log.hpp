#pragma once

#include <string_view>

#include "agent/files.hpp"
#include "agent/settings.hpp"

namespace refit::agent {

// The host's file with the output of one run of a script, an interrupt or a command.
class RunLog {
 public:
  static constexpr std::size_t runs_kept = 5;
  static constexpr std::size_t max_bytes = 32 << 20;

  // Creates "<name>-<time>.log" below the log directory, unless logs are off. Older logs of that name are
  // pruned now, since an agent that reboots its host gets no later chance.
  [[nodiscard]] static Result<RunLog> create(const Settings& settings, const Path& name);
  [[nodiscard]] static Result<RunLog> overwrite(const Path& path, std::size_t limit);

  // A log that is too long or cannot be written is given up, with one error. That is no reason to stop.
  [[nodiscard]] Result<> append(std::string_view bytes);
  void sync() const;

 private:
  std::unexpected<Error> give_up(std::string_view why);

  Descriptor file_;
  Path path_;
  std::size_t size_ = 0;
  std::size_t limit_ = max_bytes;
};

}  // namespace refit::agent
