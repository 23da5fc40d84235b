#include <unistd.h>

#include <cstdlib>

#include "agent/interrupt.hpp"
#include "agent/output.hpp"
#include "agent/signals.hpp"
#include "agent/stage.hpp"
#include "base/release.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

Result<> run_agent(std::span<const std::string_view> arguments) {
  if (arguments.size() == 1 && (arguments[0] == "--version" || arguments[0] == "--help")) {
    say(arguments[0] == "--version" ? release_version() : usage);
    return {};
  }
  const Invocation invocation = TRY(parse_invocation(arguments));
  const Settings settings = TRY(read_settings(own_environment()));
  say(fmt::format("refit-agent: {}\nmode: {}\nroot mount: {}\ncopy directory: {}\n{}", release_version(),
                  arguments[0], invocation.root_mount.string(), invocation.copy_directory.string(),
                  describe(settings)));
  const Host host = TRY(enter_host(invocation, settings));
  if (const Mode* mode = std::get_if<Mode>(&invocation.task)) return run_mode(*mode, host, settings);
  return run_interrupt(std::get<Interrupt>(invocation.task), host, settings);
}

}  // namespace
}  // namespace refit::agent

int main(int argc, char** argv) {
  using namespace refit::agent;
  catch_signals();
  const TerminationLog termination_log;
  const auto result = run_agent(std::vector<std::string_view>(argv + 1, argv + argc));
  if (result) return EXIT_SUCCESS;
  termination_log.write(result.error().message);
  write_all(STDERR_FILENO, refit::printable(result.error().message) + "\n");
  return EXIT_FAILURE;
}
