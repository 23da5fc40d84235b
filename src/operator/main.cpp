#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/text.hpp"
#include "operator/operator.hpp"

int main(int argc, char** argv) {
  using namespace refit;
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  const auto given = [&](std::string_view flag) { return std::ranges::count(arguments, flag) > 0; };
  if (given("--help") || given("-h")) {
    fmt::print("{}", op::usage());
    return EXIT_SUCCESS;
  }
  if (given("--version")) {
    fmt::print("refit-operator {}\n", release_version());
    return EXIT_SUCCESS;
  }

  const auto options = op::read_options(arguments, [](const char* name) { return std::getenv(name); });
  if (!options) {
    fmt::print(stderr, "{}\n", printable(options.error().message));
    return EXIT_FAILURE;
  }
  std::signal(SIGPIPE, SIG_IGN);  // A log reader that goes away must not end a rollout.
  log::configure(options->log_level, options->log_encoder, options->log_time_format);
  const auto outcome = op::run_operator(*options);
  if (!outcome) log::error("{}", outcome.error().message);
  return outcome ? EXIT_SUCCESS : EXIT_FAILURE;
}
