#include "agent/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <thread>

#include "agent/output.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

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
std::string become_program(Program program, const Pipe& out, const Pipe& err) {
  if (program.deadline) setsid();
  if (dup2(out.writer.get(), STDOUT_FILENO) < 0 ||
      dup2((program.one_stream ? out : err).writer.get(), STDERR_FILENO) < 0) {
    return cannot("redirect", "its output").error().message;
  }
  if (program.root != nullptr && (fchdir(program.root->get()) != 0 || chroot(".") != 0)) {
    return cannot("enter", "the container's root").error().message;
  }
  if ((program.base != nullptr && fchdir(program.base->get()) != 0) ||
      chdir(program.working_directory.c_str()) != 0) {
    return cannot("enter", program.working_directory).error().message;
  }
  std::vector<std::string> variables;
  for (const auto& [name, value] : program.environment)
    variables.push_back(fmt::format("{}={}", name, value));
  const auto arguments = null_terminated(program.arguments);
  const auto environment = null_terminated(variables);
  execve(arguments.front(), arguments.data(), environment.data());

  // The program was seen a moment ago, so the kernel's words for these two would mislead.
  if (errno == ENOENT)
    return "its interpreter is missing; check its #! line, and that it has no CRLF line ends";
  if (errno == ENOEXEC) return "it neither begins with #! nor is a program for this machine";
  const std::string reason = std::strerror(errno);
  return is_mounted_noexec(arguments.front()) ? "its file system is mounted noexec" : reason;
}

std::string_view read_some(int descriptor, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

Ending ending_of(int status, const OutputTail& tail) {
  Ending ending{.last_lines = tail.lines()};
  if (WIFSIGNALED(status)) {
    ending.signal = WTERMSIG(status);
    ending.summary = fmt::format("was killed by signal {} ({})", *ending.signal, strsignal(*ending.signal));
  } else {
    ending.exit_code = WEXITSTATUS(status);
    ending.summary = fmt::format("exited {}", *ending.exit_code);
  }
  return ending;
}

// Follows a program from its start to its end.
class Supervisor {
 public:
  Supervisor(const Program& program, pid_t child, const Pipe& out, const Pipe& err, const OutputSink& sink)
      : program_(program),
        child_(child),
        sink_(sink),
        streams_{{{.fd = out.reader.get(), .events = POLLIN}, {.fd = err.reader.get(), .events = POLLIN}}} {}

  Ending wait() {
    while (!is_over()) {
      relay_output(100ms);  // SIGCHLD cuts it short.
      reap();
      if (program_.deadline) enforce(*program_.deadline);
    }
    relay_output(0ms);
    Ending ending = ending_of(*status_, tail_);
    ending.timed_out = last_signal_ != 0;
    return ending;
  }

 private:
  static constexpr int closed = -1;  // poll() passes over it.

  void relay_output(Duration patience) {
    if (poll(streams_.data(), streams_.size(), static_cast<int>(patience.count())) <= 0) return;
    for (pollfd& stream : streams_) {
      if (stream.revents == 0) continue;
      const std::string_view bytes = read_some(stream.fd, buffer_);
      sink_(&stream == streams_.data() ? STDOUT_FILENO : STDERR_FILENO, bytes);
      tail_.append(bytes);
      if (bytes.empty()) stream.fd = closed;
    }
  }

  // Orphans too, since they become the agent's.
  void reap() {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != child_) continue;
      status_ = status;
      ended_at_ = Clock::now();
    }
  }

  void enforce(const Deadline& deadline) {
    const auto now = Clock::now();
    if (last_signal_ == 0 && !status_ && now >= deadline.terminate_at) {
      kill(-child_, last_signal_ = SIGTERM);
    } else if (last_signal_ == SIGTERM && now >= deadline.kill_at) {
      kill(-child_, last_signal_ = SIGKILL);
    }
  }

  bool is_over() {
    if (!status_) return false;
    if (last_signal_ == SIGTERM && kill(-child_, 0) == 0) return false;  // Part of its group lives on.
    if (streams_[0].fd == closed && streams_[1].fd == closed) return true;
    if (Clock::now() < ended_at_ + 2s) return false;
    if (program_.deadline) return true;
    if (!std::exchange(warned_, true)) {
      warn(
          fmt::format("{} has ended, but a process that it started still holds its output; waiting for "
                      "that. Start daemons through systemd",
                      program_.arguments.front()));
    }
    return false;
  }

  const Program& program_;
  pid_t child_;
  const OutputSink& sink_;
  std::array<pollfd, 2> streams_;
  std::array<char, 65536> buffer_{};  // What a pipe holds.
  OutputTail tail_;
  std::optional<int> status_;
  Clock::time_point ended_at_;
  int last_signal_ = 0;
  bool warned_ = false;
};

Result<Ending> start_and_wait(const Program& program, const OutputSink& sink) {
  Pipe out = TRY(make_pipe());
  Pipe err = TRY(make_pipe());
  Pipe refusal = TRY(make_pipe());  // A successful exec closes it unwritten.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = fork();
  if (child < 0) return cannot("create", "a process");
  if (child == 0) {
    write_all(refusal.writer.get(), become_program(program, out, err));
    _exit(EXIT_FAILURE);
  }
  for (Pipe* pipe : {&out, &err, &refusal}) pipe->writer = Descriptor();

  std::array<char, 1024> buffer{};
  const std::string_view why = read_some(refusal.reader.get(), buffer);
  Ending ending = Supervisor(program, child, out, err, sink).wait();
  return why.empty() ? std::move(ending) : Ending::not_started(why);
}

}  // namespace

Ending Ending::not_started(std::string_view why) {
  return {.summary = fmt::format("could not start: {}", why)};
}

Ending run_program(const Program& program, const OutputSink& sink) {
  auto ending = start_and_wait(program, sink);
  return ending ? std::move(*ending) : Ending::not_started(ending.error().message);
}

Ending run_logged(const Program& program, RunLog& log) {
  return run_program(program, [&](int stream, std::string_view bytes) {
    write_all(stream, bytes);
    if (const auto logged = log.append(bytes); !logged) warn(logged.error().message);
  });
}

bool descendants_remain() {
  const auto any_alive = [] {
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    return ended == 0;
  };
  // One that has just closed its output may be about to end.
  if (any_alive()) std::this_thread::sleep_for(200ms);
  return any_alive();
}

std::optional<std::string> find_program(std::string_view name, const StringMap& environment) {
  for (const std::string_view directory : split(environment.at("PATH"), ':')) {
    const Path path = Path("/") / directory / name;
    if (access(path.c_str(), X_OK) == 0) return path.string();
  }
  return std::nullopt;
}

}  // namespace refit::agent
