#include "agent/signals.hpp"

#include <csignal>
#include <thread>

namespace refit::agent {
namespace {

volatile std::sig_atomic_t sigterm_received = 0;

}  // namespace

void catch_signals() {
  std::signal(SIGTERM, [](int) { sigterm_received = 1; });
  // Not SIG_IGN, which scripts would inherit.
  std::signal(SIGPIPE, [](int) {});
  std::signal(SIGCHLD, [](int) {});  // Ends a wait for output.
}

bool stop_requested() { return sigterm_received != 0; }

void wait_to_be_killed(std::chrono::seconds limit) {
  std::signal(SIGTERM, SIG_DFL);
  if (stop_requested()) std::raise(SIGTERM);
  std::this_thread::sleep_for(limit);
}

}  // namespace refit::agent
