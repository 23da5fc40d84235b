#include "kube/exec_plugin.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/text.hpp"

namespace refit::kube {
namespace {

constexpr Duration plugin_time_limit = 1min;
constexpr Duration interactive_plugin_time_limit = 10min;  // Someone may be logging in with a browser.

std::vector<std::string> plugin_environment(const ExecPlugin& plugin, bool interactive) {
  json::object spec{{"interactive", interactive}};
  if (!plugin.cluster.is_null()) spec["cluster"] = plugin.cluster;
  StringMap added = plugin.env;
  added["KUBERNETES_EXEC_INFO"] =
      to_text(json::object{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});

  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!added.contains(split(*variable, '=').front())) variables.emplace_back(*variable);
  }
  for (const auto& [name, value] : added) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& string) { return string.data(); });
  return pointers;
}

// The output is secret, so no message quotes it.
Result<Credential> parse_exec_credential(std::string_view output, std::string_view api_version) {
  const json::value parsed = TRY(about("its output", parse_json(output)));
  const JsonView printed = parsed;
  if (printed["kind"].text() != "ExecCredential" || printed["apiVersion"].text() != api_version) {
    return invalid("it did not print an ExecCredential of {}; check exec.apiVersion", api_version);
  }
  const JsonView status = printed["status"];
  Credential credential{.certificate_pem = status["clientCertificateData"].string(),
                        .key_pem = status["clientKeyData"].string(),
                        .expires = parse_time(status["expirationTimestamp"].text())};
  const std::string_view token = trim(status["token"].text());
  if (credential.certificate_pem.empty() != credential.key_pem.empty() ||
      (token.empty() && credential.key_pem.empty())) {
    return invalid("status needs a token, or both clientCertificateData and clientKeyData");
  }
  TRY(about("status.token", check_header_value(token)));
  if (!token.empty()) credential.authorization = fmt::format("Bearer {}", token);
  return credential;
}

class PluginRun final : public Call {
 public:
  PluginRun(Loop& loop, ExecPlugin plugin, std::move_only_function<void(Result<Credential>)> done)
      : loop_(loop), plugin_(std::move(plugin)), done_(std::move(done)) {
    const bool interactive =
        plugin_.interactive != ExecPlugin::Interactive::Never && isatty(STDIN_FILENO) != 0;
    if (const auto started = spawn(interactive); !started) {
      deadline_ = loop_.after(0ms, [this, started] { finish(std::unexpected(started.error())); });
      return;
    }
    const Duration limit = interactive ? interactive_plugin_time_limit : plugin_time_limit;
    deadline_ =
        loop_.after(limit, [this, limit] { finish(invalid("no result after {}", format_duration(limit))); });
    waiting_ = loop_.on_ready(output_pipe_, true, false, [this](Readiness) { read_output(); });
  }

  ~PluginRun() override {
    waiting_.reset();
    if (output_pipe_ >= 0) close(output_pipe_);
    if (child_ <= 0) return;
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

 private:
  Result<> spawn(bool interactive) {
    if (plugin_.interactive == ExecPlugin::Interactive::Always && !interactive) {
      return invalid("interactiveMode is Always, but standard input is not a terminal");
    }
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return invalid("cannot make a pipe: {}", std::strerror(errno));
    output_pipe_ = ends[0];

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (!interactive) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    std::vector<std::string> words = plugin_.args;
    words.insert(words.begin(), plugin_.command);
    std::vector<std::string> variables = plugin_environment(plugin_, interactive);
    const int error = posix_spawnp(&child_, plugin_.command.c_str(), &actions, nullptr,
                                   null_terminated(words).data(), null_terminated(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0) return {};
    child_ = 0;
    return invalid("cannot start it: {}{}{}", std::strerror(error), plugin_.install_hint.empty() ? "" : "\n",
                   plugin_.install_hint);
  }

  void read_output() {
    std::array<char, 16384> buffer{};
    const ssize_t count = read(output_pipe_, buffer.data(), buffer.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) return await_exit();
    output_.append(buffer.data(), count);
    if (output_.size() > max_credential_bytes)
      finish(invalid("it printed over {} bytes", max_credential_bytes));
  }

  // The exit follows the end of the output closely, but waiting for it must not block the loop.
  void await_exit() {
    int status = 0;
    if (waitpid(child_, &status, WNOHANG) == 0) {
      waiting_ = loop_.after(5ms, [this] { await_exit(); });
      return;
    }
    child_ = 0;
    if (WIFSIGNALED(status)) return finish(invalid("it was ended by signal {}", WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0) return finish(invalid("it exited with status {}", WEXITSTATUS(status)));
    finish(parse_exec_credential(output_, plugin_.api_version));
  }

  void finish(Result<Credential> result) {
    waiting_.reset();
    deadline_.reset();
    if (!result) result.error().kind = ErrorKind::Denied;
    std::exchange(done_, nullptr)(about("credential plugin " + plugin_.command, std::move(result)));
  }

  Loop& loop_;
  ExecPlugin plugin_;
  std::move_only_function<void(Result<Credential>)> done_;
  pid_t child_ = 0;
  int output_pipe_ = -1;
  std::string output_;
  std::unique_ptr<Call> waiting_;
  std::unique_ptr<Call> deadline_;
};

}  // namespace

std::unique_ptr<Call> run_exec_plugin(Loop& loop, const ExecPlugin& plugin,
                                      std::move_only_function<void(Result<Credential>)> done) {
  return std::make_unique<PluginRun>(loop, plugin, std::move(done));
}

}  // namespace refit::kube
