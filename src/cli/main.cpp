#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/plugin.hpp"
#include "kube/http_transport.hpp"
#include "kube/missing_kinds.hpp"

namespace refit::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The loop hears SIGINT and SIGTERM. While this lives, a terminal or a pipe that closes counts as the latter.
class Interruption : public kube::Call {
 public:
  explicit Interruption(std::unique_ptr<kube::Call> heard) : heard_(std::move(heard)) {
    for (auto& [number, before] : forwarded_) {
      before = std::signal(number, [](int) { std::raise(SIGTERM); });
      if (before == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
    }
  }
  Interruption(const Interruption&) = delete;
  ~Interruption() override {
    for (const auto& [number, before] : forwarded_) std::signal(number, before);
  }

 private:
  std::unique_ptr<kube::Call> heard_;
  std::array<std::pair<int, void (*)(int)>, 2> forwarded_{{{SIGHUP, SIG_DFL}, {SIGPIPE, SIG_DFL}}};
};

class RealBackend : public Backend {
 public:
  Result<kube::Transport*> connect(const kube::ConnectionFlags& flags) override {
    kube::Connection connection = TRY(kube::load_connection(flags));
    transport_ =
        kube::telling_missing_kinds(kube::make_http_transport(loop_, std::move(connection), "kubectl-refit"));
    return transport_.get();
  }

  kube::Clock& clock() override { return loop_; }
  void run() override { loop_.run(); }
  void stop() override { loop_.stop(); }

  std::optional<Screen> screen() override {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0 ||
        variable("TERM") == "dumb") {
      return std::nullopt;
    }
    return Screen{size.ws_col, size.ws_row, variable("NO_COLOR").empty()};
  }

  std::unique_ptr<kube::Call> on_interrupt(std::move_only_function<void()> done) override {
    return std::make_unique<Interruption>(loop_.on_stop_signal(std::move(done)));
  }

  Result<std::unique_ptr<HttpServer>> serve(const Address& address, HttpHandler handler) override {
    return refit::serve(loop_, address, Scheme::Http, std::move(handler));
  }

 private:
  kube::Loop loop_;
  std::unique_ptr<kube::Transport> transport_;
};

}  // namespace
}  // namespace refit::cli

int main(int argc, char** argv) {
  refit::cli::RealBackend backend;
  const std::vector<std::string> words(argv + 1, argv + argc);
  return refit::cli::run_plugin(words, {std::cin, std::cout, std::cerr}, backend);
}
