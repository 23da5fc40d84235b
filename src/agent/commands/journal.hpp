#pragma once

#include <optional>
#include <string>

#include "agent/files.hpp"
#include "agent/run_log.hpp"
#include "base/host_command.hpp"

namespace refit::agent {

// The host's record of one attempt at a command. While it exists, no other agent works on the same task.
class Journal {
 public:
  static constexpr std::string_view directory = "/var/lib/refit/commands";
  static constexpr std::chrono::days retention{30};
  static constexpr std::size_t max_output_bytes = 4 << 20;

  struct Entry {
    std::optional<Instant> start_time;
    std::optional<host::CommandResult> result;
  };

  // Waits for any other agent that works on the task, or until SIGTERM. Prunes tasks that are long over.
  [[nodiscard]] static Result<Journal> open(const host::CommandRequest& request);

  // Empty if the attempt has not begun.
  [[nodiscard]] Result<std::optional<Entry>> read() const;
  [[nodiscard]] std::string output() const;
  // Shared by all attempts at the command.
  [[nodiscard]] Path boot_note() const;

  // Each has reached the disk on return.
  [[nodiscard]] Result<> begin(Instant start_time);
  [[nodiscard]] Result<> withdraw() const;
  [[nodiscard]] Result<> finish(const host::CommandResult& result) const;

  void append(std::string_view bytes) { std::ignore = log_.append(bytes); }

 private:
  Journal(const host::CommandRequest& request, Path task, Descriptor lock);
  [[nodiscard]] Path file(std::string_view extension) const;
  [[nodiscard]] std::string command_digest() const;
  [[nodiscard]] Result<> write(json::object entry) const;

  const host::CommandRequest& request_;
  Path task_;
  Descriptor lock_;
  RunLog log_;
};

}  // namespace refit::agent
