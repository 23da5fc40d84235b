#include "agent/commands/attempt.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "agent/signals.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

Result<Path> locate_in(const StringMap& environment, const std::string& name) {
  if (name.contains('/')) {
    if (TRY(is_present(name))) return name;
    return fail(ErrorKind::NotFound, "the node has no {}", name);
  }
  if (const auto found = find_program(name, environment)) return *found;
  return fail(ErrorKind::NotFound, "the node has no {} in PATH ({})", name, environment.at("PATH"));
}

Ending locate_and_run(Program program, const OutputSink& sink) {
  if (Clock::now() >= program.deadline->terminate_at) return {.timed_out = true};
  if (program.base == nullptr) {
    const auto path = locate_in(program.environment, program.arguments.front());
    if (!path) return Ending::not_started(path.error().message);
    program.arguments.front() = *path;
  }
  return run_program(program, sink);
}

}  // namespace

Instant time_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Attempt::Attempt(const host::CommandRequest& request, StringMap environment, const Result<Directory>& image,
                 OutputSink sink)
    : request_(request), environment_(std::move(environment)), image_(image), sink_(std::move(sink)) {
  deadline_.terminate_at = Clock::now() + std::chrono::seconds(request.timeout_seconds);
  deadline_.kill_at = deadline_.terminate_at + host::kill_delay;
}

void Attempt::allow_at_least(Clock::duration time) {
  deadline_.terminate_at = std::max(deadline_.terminate_at, Clock::now() + time);
  deadline_.kill_at = deadline_.terminate_at + host::kill_delay;
}

Result<Path> Attempt::locate(const std::string& name) const { return locate_in(environment_, name); }

Result<> Attempt::run(const host::Argv& argv, const StringMap& variables) {
  if (!request_.command.as<host::Exec>()) note("running " + join(argv, " "));
  Program program = program_for(argv);
  program.one_stream = true;
  for (const auto& [name, value] : variables) program.environment[name] = value;
  const Ending ending = locate_and_run(std::move(program), [&](int, std::string_view bytes) { emit(bytes); });
  result_.argv = argv;
  result_.exit_code = ending.signal ? 128 + *ending.signal : ending.code();
  auto judged = judge(argv, ending);
  // The output of `exec` is its program's alone, but one that never started has nothing to explain its 127.
  if (request_.command.as<host::Exec>() && !judged && !ending.exit_code && !ending.signal)
    note(judged.error().message);
  return judged;
}

Result<> Attempt::run_argvs(std::size_t skipped, const StringMap& variables) {
  const auto argvs = request_.command.argvs();
  for (std::size_t index = skipped; index < argvs.size(); ++index) TRY(run(argvs[index], variables));
  return {};
}

Result<std::string> Attempt::ask(const host::Argv& argv, const Directory* directory) {
  constexpr std::size_t max_answer_bytes = 1 << 20;
  std::string answer;
  const Ending ending = locate_and_run(program_for(argv, directory), [&](int stream, std::string_view bytes) {
    if (stream == STDOUT_FILENO && answer.size() < max_answer_bytes) answer += bytes;
  });
  if (const auto judged = judge(argv, ending); !judged) {
    return fail(judged.error().kind, "{}{}", judged.error().message, ending.last_lines);
  }
  return answer;
}

Ending Attempt::try_out(const host::Argv& argv, const Directory& directory, Clock::duration patience,
                        const OutputSink& sink) const {
  Program program = program_for(argv, &directory);
  const auto limit = std::min(deadline_.terminate_at, Clock::now() + patience);
  program.deadline = {limit, limit};
  program.one_stream = true;
  return locate_and_run(std::move(program), sink);
}

Result<> Attempt::wait_until(const std::function<Result<>()>& check) {
  std::string reason;
  do {
    const auto checked = check();
    if (checked) return {};
    if (std::exchange(reason, checked.error().message) != checked.error().message) note("waiting: " + reason);
    if (stop_requested()) return end_as(host::Outcome::Interrupted, "stopped by SIGTERM while " + reason);
    std::this_thread::sleep_for(250ms);
  } while (time_left() > 0s);
  return end_as(host::Outcome::Timeout, fmt::format("after {} s, {}", request_.timeout_seconds, reason));
}

void Attempt::note(std::string_view line) { emit(fmt::format("[refit] {}\n", printable(line))); }

void Attempt::warn(std::string_view line) {
  note(fmt::format("warning: {}", line));
  result_.warning += fmt::format("{}{}", result_.warning.empty() ? "" : "\n", line);
}

void Attempt::found_nothing_to_do(std::string_view why) {
  note(why);
  result_.nothing_to_do = true;
  result_.message = why;
}

std::unexpected<Error> Attempt::end_as(host::Outcome outcome, std::string message) {
  result_.outcome = outcome;
  return std::unexpected(Error{ErrorKind::Unavailable, std::move(message)});
}

host::CommandResult Attempt::finish(const Result<>& work) {
  if (work) {
    result_.outcome = host::Outcome::Succeeded;
  } else {
    if (!request_.command.as<host::Exec>()) note(work.error().message);
    result_.message = work.error().message;
    result_.nothing_to_do = false;
  }
  result_.completion_time = time_now();
  return result_;
}

Program Attempt::program_for(const host::Argv& argv, const Directory* directory) const {
  Program program{
      .arguments = argv, .environment = environment_, .working_directory = "/", .deadline = deadline_};
  if (directory != nullptr) {
    // The host's root has no path to the container's files, but has the libraries that they need.
    program.base = &directory->descriptor;
    program.working_directory = ".";
    program.arguments.front().insert(0, "./");
  }
  return program;
}

Result<> Attempt::judge(const host::Argv& argv, const Ending& ending) {
  const std::string call = shorten(join(argv, " "), 120);
  if (ending.timed_out) {
    return end_as(host::Outcome::Timeout,
                  fmt::format("{} was not done after {} s; raise timeoutSeconds if it needs longer", call,
                              request_.timeout_seconds));
  }
  if (ending.exit_code == 0) return {};
  return fail(ErrorKind::Unavailable, "{} {}", call, ending.summary);
}

void Attempt::emit(std::string_view bytes) {
  // More than the result has room for, so that a character which is cut here is never shown.
  constexpr std::size_t kept = 2 * host::CommandResult::max_output_bytes;
  sink_(STDOUT_FILENO, bytes);
  std::string& output = result_.output;
  output += bytes;
  output.erase(0, output.size() - std::min(output.size(), kept));
}

}  // namespace refit::agent
