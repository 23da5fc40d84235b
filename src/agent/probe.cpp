#include "agent/probe.hpp"

#include "agent/boot.hpp"
#include "agent/host.hpp"
#include "agent/process.hpp"
#include "agent/signals.hpp"
#include "base/host_probe.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

using host::ProbeAnswer;
using host::Sign;

Result<ProbeAnswer> ask_program(const host::Probe& probe) {
  const auto limit = Clock::now() + host::Probe::time_limit;
  Program program{.arguments = probe.command,
                  .environment = host_environment(),
                  .working_directory = "/",
                  .one_stream = true,
                  .deadline = {{limit, limit}}};
  if (auto& name = program.arguments.front(); !name.contains('/')) {
    const auto found = find_program(name, program.environment);
    if (!found) return invalid("the node has no {} in PATH", name);
    name = *found;
  }
  const Ending ending = run_program(program, [](int, std::string_view) {});
  const auto call = shorten(join(probe.command, " "), 120);
  if (ending.timed_out)
    return invalid("{} was not done after {}", call, format_duration(host::Probe::time_limit));
  const Sign sign = ending.exit_code ? probe.sign_of(*ending.exit_code) : Sign::Unknown;
  return ProbeAnswer{
      sign, fmt::format("{} {}{}", call, ending.summary, sign == Sign::Unknown ? ending.last_lines : "")};
}

Result<ProbeAnswer> ask_host(const host::Probe& probe) {
  if (!probe.command.empty()) return ask_program(probe);
  const bool holds =
      probe.file.empty() ? TRY(time_since_boot()) >= probe.uptime : TRY(is_present(probe.file));
  if (!holds) return ProbeAnswer{};
  return ProbeAnswer{Sign::Present, probe.file.empty()
                                        ? "the host has been up for over " + format_duration(probe.uptime)
                                        : "the host has " + probe.file};
}

}  // namespace

Result<> serve_probe(std::span<const std::string_view> arguments, const TerminationLog& log) {
  if (arguments.size() != 2) return invalid("{}", usage);
  const auto request = TRY(about("the request", host::ProbeRequest::decode(arguments[1])));
  const json::value when = request.when;
  const auto probe = TRY(host::Probe::from_json(when));
  const Path root_mount = TRY(absolute_path("the root mount", arguments[0]));
  TRY(enter_root(root_mount));
  const auto pause =
      std::chrono::ceil<std::chrono::seconds>(request.is_urgent ? host::Probe::quickest : probe.every);
  // It has nothing to finish, and a program that a shutdown kills must not pass for a broken one.
  wait_to_be_killed(request.waits_first ? pause : 0s);
  for (;; wait_to_be_killed(pause)) {
    const auto asked = ask_host(probe);
    const auto answer = asked ? *asked : ProbeAnswer{Sign::Unknown, asked.error().message};
    if (answer.sign == request.known) continue;
    say(to_text(answer.to_json()));
    log.write_verbatim(to_text(answer.to_json()));
    return {};
  }
}

}  // namespace refit::agent
