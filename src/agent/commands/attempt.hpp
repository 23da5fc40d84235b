#pragma once

#include <functional>
#include <string>

#include "agent/process.hpp"
#include "agent/tree.hpp"
#include "base/host_command.hpp"

namespace refit::agent {

[[nodiscard]] Instant time_now();

// One go at a host command: runs its programs under one deadline, and collects its result.
class Attempt {
 public:
  // `image` is the container's directory of Kubernetes programs, if it has one.
  Attempt(const host::CommandRequest& request, StringMap environment, const Result<Directory>& image,
          OutputSink sink);

  [[nodiscard]] const host::CommandRequest& request() const { return request_; }
  [[nodiscard]] const Result<Directory>& image() const { return image_; }
  [[nodiscard]] const host::CommandResult& result() const { return result_; }
  [[nodiscard]] Clock::duration time_left() const { return deadline_.terminate_at - Clock::now(); }
  // For undoing what has failed, even if that took all the time there was.
  void allow_at_least(Clock::duration time);

  // Where the host has a program: `name` itself if it has a slash, or else in PATH.
  [[nodiscard]] Result<Path> locate(const std::string& name) const;

  // Runs a program that does the command's work. It must exit 0.
  [[nodiscard]] Result<> run(const host::Argv& argv, const StringMap& variables = {});
  // Runs the command's argvs(), after the first `skipped`.
  [[nodiscard]] Result<> run_argvs(std::size_t skipped = 0, const StringMap& variables = {});
  // The standard output of a program that changes nothing, which is the host's or else lies in `directory`.
  [[nodiscard]] Result<std::string> ask(const host::Argv& argv, const Directory* directory = nullptr);
  // How such a program ends, where a failure is an answer too. It gets `patience` at most.
  [[nodiscard]] Ending try_out(const host::Argv& argv, const Directory& directory, Clock::duration patience,
                               const OutputSink& sink) const;
  // Tries `check` until it succeeds, the time is up or SIGTERM comes. Its error says what is being waited
  // for.
  [[nodiscard]] Result<> wait_until(const std::function<Result<>()>& check);

  // Adds a line of the agent's own to the output.
  void note(std::string_view line);
  // Also reaches the admin if the command succeeds.
  void warn(std::string_view line);
  void found_nothing_to_do(std::string_view why);
  // An error that is not an ExecutionError.
  [[nodiscard]] std::unexpected<Error> end_as(host::Outcome outcome, std::string message);
  [[nodiscard]] host::CommandResult finish(const Result<>& work);

 private:
  [[nodiscard]] Program program_for(const host::Argv& argv, const Directory* directory = nullptr) const;
  [[nodiscard]] Result<> judge(const host::Argv& argv, const Ending& ending);
  void emit(std::string_view bytes);

  const host::CommandRequest& request_;
  StringMap environment_;
  const Result<Directory>& image_;
  OutputSink sink_;
  Deadline deadline_;
  host::CommandResult result_{.outcome = host::Outcome::ExecutionError, .start_time = time_now()};
};

}  // namespace refit::agent
