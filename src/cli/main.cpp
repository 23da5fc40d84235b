#include <iostream>

#include "cli/plugin.hpp"
#include "kube/http_transport.hpp"

namespace refit::cli {
namespace {

class RealBackend : public Backend {
 public:
  Result<kube::Transport*> connect(const kube::ConnectionFlags& flags) override {
    kube::Connection connection = TRY(kube::load_connection(flags));
    transport_ = kube::make_http_transport(loop_, std::move(connection), "kubectl-refit");
    return transport_.get();
  }

  kube::Clock& clock() override { return loop_; }
  void run() override { loop_.run(); }
  void stop() override { loop_.stop(); }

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
