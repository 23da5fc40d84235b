#include "agent/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "agent/output.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot("create", "a pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::ranges::transform(strings, pointers.begin(), [](std::string& string) { return string.data(); });
  return pointers;
}

// In the child. Returns only if the program cannot be started, with the reason. The agent has one thread, so
// it may allocate here.
std::string become_program(Command command, const Pipe& out, const Pipe& err) {
  if (dup2(out.writer.get(), STDOUT_FILENO) < 0 || dup2(err.writer.get(), STDERR_FILENO) < 0) {
    return cannot("redirect", "its output").error().message;
  }
  if (command.root != nullptr && (fchdir(command.root->get()) != 0 || chroot(".") != 0)) {
    return cannot("enter", "the container's root").error().message;
  }
  if (chdir(command.working_directory.c_str()) != 0) {
    return cannot("enter", command.working_directory).error().message;
  }
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment)
    variables.push_back(fmt::format("{}={}", name, value));
  const auto arguments = null_terminated(command.arguments);
  const auto environment = null_terminated(variables);
  execve(arguments.front(), arguments.data(), environment.data());

  // The program was seen a moment ago, so the kernel's words for these two would mislead.
  if (errno == ENOENT)
    return "its interpreter is missing; check its #! line, and that it has no CRLF line ends";
  if (errno == ENOEXEC) return "it neither begins with #! nor is a program for this machine";
  return std::strerror(errno);
}

std::string_view read_some(int descriptor, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

OutputTail relay_output(const Descriptor& out, const Descriptor& err, RunLog& log) {
  constexpr int closed = -1;  // poll() passes over it.
  OutputTail tail;
  std::array<char, 65536> buffer{};
  std::array<pollfd, 2> streams{{{.fd = out.get(), .events = POLLIN}, {.fd = err.get(), .events = POLLIN}}};
  while (streams[0].fd != closed || streams[1].fd != closed) {
    if (poll(streams.data(), streams.size(), -1) < 0) continue;  // A signal.
    for (pollfd& stream : streams) {
      if (stream.revents == 0) continue;
      const std::string_view bytes = read_some(stream.fd, buffer);
      write_all(stream.fd == out.get() ? STDOUT_FILENO : STDERR_FILENO, bytes);
      log.append(bytes);
      tail.append(bytes);
      if (bytes.empty()) stream.fd = closed;
    }
  }
  return tail;
}

Outcome outcome_of(int status, const OutputTail& tail) {
  Outcome outcome{.last_lines = tail.lines()};
  if (WIFSIGNALED(status)) {
    outcome.signal = WTERMSIG(status);
    outcome.summary =
        fmt::format("was killed by signal {} ({})", *outcome.signal, strsignal(*outcome.signal));
  } else {
    outcome.exit_code = WEXITSTATUS(status);
    outcome.summary = fmt::format("exited {}", *outcome.exit_code);
  }
  return outcome;
}

Result<Outcome> start_and_wait(const Command& command, RunLog& log) {
  Pipe out = TRY(make_pipe());
  Pipe err = TRY(make_pipe());
  Pipe refusal = TRY(make_pipe());  // A successful exec closes it unwritten.
  const pid_t child = fork();
  if (child < 0) return cannot("create", "a process");
  if (child == 0) {
    write_all(refusal.writer.get(), become_program(command, out, err));
    _exit(EXIT_FAILURE);
  }
  for (Pipe* pipe : {&out, &err, &refusal}) pipe->writer = Descriptor();

  const OutputTail tail = relay_output(out.reader, err.reader, log);
  int status = 0;
  invariant(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child, "the agent can wait for its child");
  std::array<char, 1024> buffer{};
  const std::string_view why = read_some(refusal.reader.get(), buffer);
  return why.empty() ? outcome_of(status, tail) : Outcome::not_started(why);
}

}  // namespace

Outcome Outcome::not_started(std::string_view why) {
  return {.summary = fmt::format("could not start: {}", why)};
}

Outcome run_command(const Command& command, RunLog& log) {
  auto outcome = start_and_wait(command, log);
  return outcome ? std::move(*outcome) : Outcome::not_started(outcome.error().message);
}

std::optional<std::string> find_program(std::string_view name, const StringMap& environment) {
  for (const std::string_view directory : split(environment.at("PATH"), ':')) {
    const Path path = Path("/") / directory / name;
    if (access(path.c_str(), X_OK) == 0) return path.string();
  }
  return std::nullopt;
}

}  // namespace refit::agent
