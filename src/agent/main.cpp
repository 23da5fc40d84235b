#include <unistd.h>

#include <cstdlib>

#include "agent/commands/copy.hpp"
#include "agent/commands/serve.hpp"
#include "agent/interrupt.hpp"
#include "agent/output.hpp"
#include "agent/probe.hpp"
#include "agent/signals.hpp"
#include "agent/stage.hpp"
#include "agent/verify.hpp"
#include "agent/visit.hpp"
#include "base/host_probe.hpp"
#include "base/release.hpp"
#include "base/text.hpp"
#include "base/visit.hpp"

namespace refit::agent {
namespace {

Result<> run_agent(std::span<const std::string_view> arguments, const TerminationLog& log) {
  if (arguments.size() == 1 && (arguments[0] == "--version" || arguments[0] == "--help")) {
    say(arguments[0] == "--version" ? release_version() : usage);
    return {};
  }
  if (!arguments.empty() && arguments[0] == "copy") return copy_programs(arguments.subspan(1));
  if (!arguments.empty() && arguments[0] == host::probe_verb) return serve_probe(arguments.subspan(1), log);
  if (!arguments.empty() && arguments[0] == host::verify_verb) return serve_verify(arguments.subspan(1), log);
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
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (!arguments.empty() && arguments.front() == refit::host::verb)
    return serve_command(std::span(arguments).subspan(1), termination_log);
  if (!arguments.empty() && arguments.front() == refit::visit::verb)
    return serve_part(std::span(arguments).subspan(1), termination_log);
  const auto result = run_agent(arguments, termination_log);
  if (result) return EXIT_SUCCESS;
  termination_log.write(result.error().message);
  write_all(STDERR_FILENO, refit::printable(result.error().message) + "\n");
  return EXIT_FAILURE;
}
