#include "agent/commands/serve.hpp"

#include <unistd.h>

#include <cstdlib>

#include "agent/boot.hpp"
#include "agent/commands/actions.hpp"
#include "agent/commands/binaries.hpp"
#include "agent/commands/journal.hpp"
#include "agent/host.hpp"
#include "agent/pod_folders.hpp"
#include "agent/signals.hpp"
#include "base/visit.hpp"

namespace refit::agent {
namespace {

using host::CommandResult;

// A command's place in a pod that it shares.
struct Turn {
  visit::Part part;
  PodFolders pod;
};

// What each kind of command does.
struct Performer {
  Attempt& attempt;
  const Journal& journal;

  Result<> operator()(const host::Preflight& command) const { return run_preflight(attempt, command); }
  Result<> operator()(const host::UpgradeKubeadm& command) const {
    return install(attempt, command.installation, {"kubeadm"});
  }
  Result<> operator()(const host::KubeadmUpgradeApply& command) const {
    return apply_upgrade(attempt, command);
  }
  Result<> operator()(const host::KubeadmUpgradeNode& command) const {
    return upgrade_node(attempt, command);
  }
  Result<> operator()(const host::UpgradeKubeletAndKubectl& command) const {
    return upgrade_kubelet(attempt, command.installation);
  }
  Result<> operator()(const host::KubeadmRenewCertificates& command) const {
    return renew_certificates(attempt, command.renewal);
  }
  Result<> operator()(const host::RestartControlPlane&) const { return restart_control_plane(attempt); }
  Result<> operator()(const host::WaitControlPlane& command) const {
    return wait_for_control_plane(attempt, command.kubernetes_version);
  }
  Result<> operator()(const host::Exec& command) const { return attempt.run(command.command, command.env); }
  Result<> operator()(const host::Reboot&) const { return reboot_once(attempt, journal.boot_note()); }
  Result<> operator()(const host::Wait&) const { return refuse(); }
  Result<> operator()(const host::Pass&) const { return refuse(); }
  Result<> operator()(const host::Fail&) const { return refuse(); }

  [[nodiscard]] Result<> refuse() const {
    return invalid("{} is not a command for a node", attempt.request().command.key());
  }
};

CommandResult not_started() {
  return {.outcome = host::Outcome::NotStarted,
          .message = "the pod was stopped or closed before the command began"};
}

CommandResult rehearse(const host::CommandRequest& request, const Result<Directory>& image) {
  Attempt attempt(request, host_environment(), image, write_all);
  const auto* preflight = request.command.as<host::Preflight>();
  CommandResult result = attempt.finish(preflight ? run_preflight(attempt, *preflight) : Result<>());
  if (const auto argvs = request.command.argvs(); !argvs.empty()) result.argv = argvs.back();
  return result;
}

CommandResult replay(const host::CommandRequest& request, const Journal& journal,
                     const Journal::Entry& entry) {
  const std::string output = journal.output();
  write_all(STDOUT_FILENO, output);
  if (entry.result) return *entry.result;
  CommandResult result{
      .outcome = host::Outcome::Interrupted,
      .start_time = entry.start_time,
      .output = output,
      .message = "the attempt began but left no result: its pod was killed, or the node went down"};
  if (const auto* exec = request.command.as<host::Exec>()) result.argv = exec->command;
  return result;
}

Result<CommandResult> perform(const host::CommandRequest& request, const Result<Directory>& image,
                              const std::optional<Turn>& turn, Journal& journal) {
  Attempt attempt(request, host_environment(), image, [&](int stream, std::string_view bytes) {
    write_all(stream, bytes);
    journal.append(bytes);
  });
  TRY(journal.begin(*attempt.result().start_time));
  // After the write, which can take long on a busy disk. From here on the command runs to its end.
  if (stop_requested() || (turn && turn->pod.is_closed())) {
    TRY(journal.withdraw());
    return not_started();
  }
  const auto performed = std::visit(Performer{attempt, journal}, request.command.action);
  CommandResult result = attempt.finish(performed ? sync_system() : performed);
  if (const auto kept = journal.finish(result); !kept) {
    result.message += fmt::format("{}the result is not in the journal: {}",
                                  result.message.empty() ? "" : "\n", kept.error().message);
  }
  return result;
}

Result<std::optional<Turn>> turn_in(std::span<const std::string_view> arguments) {
  if (arguments.size() == 2) return std::nullopt;
  if (arguments.size() != 3) return invalid("{}", usage);
  auto part = TRY(about("the part", visit::Part::parse(arguments[1])));
  auto pod = TRY(PodFolders::open());
  return Turn{std::move(part), std::move(pod)};
}

Result<CommandResult> answer(std::span<const std::string_view> arguments, const std::optional<Turn>& turn) {
  const Path root_mount = TRY(absolute_path("the root mount", arguments[0]));
  const auto request = TRY(about("the request", host::CommandRequest::decode(arguments.back())));
  const auto image = open_directory(host::binaries_mount);
  TRY(enter_root(root_mount));
  // Before the journal, whose lock the commands before this one need.
  if (turn && !turn->pod.await_turn(turn->part.after, false).empty()) return not_started();
  if (request.dry_run) return rehearse(request, image);

  auto opened = Journal::open(request);
  if (!opened && stop_requested()) return not_started();
  Journal journal = TRY(std::move(opened));
  auto entry = TRY(journal.read());
  // A reboot ends the agent that asks for it. So it is judged by the boot, and else may be asked for again.
  if (entry && request.command.as<host::Reboot>() &&
      (!entry->result || TRY(has_rebooted(journal.boot_note())))) {
    entry.reset();
  }
  if (entry) return replay(request, journal, *entry);
  if (!request.command.as<host::Reboot>() && !request.ordered_at_boot.empty()) {
    const Boot boot = TRY(present_boot());
    if (boot.differs_from(request.ordered_at_boot)) {
      return CommandResult{
          .outcome = host::Outcome::NotStarted,
          .message = fmt::format("the command was ordered in boot {}, and the host is in boot {}",
                                 request.ordered_at_boot, boot.id)};
    }
  }
  return perform(request, image, turn, journal);
}

}  // namespace

int serve_command(std::span<const std::string_view> arguments, const TerminationLog& log) {
  const auto turn = turn_in(arguments);
  const auto answered = turn ? answer(arguments, *turn) : std::unexpected(turn.error());
  const auto result =
      answered ? *answered
               : CommandResult{.outcome = host::Outcome::ExecutionError, .message = answered.error().message};
  const Turn* shared = turn && *turn ? &**turn : nullptr;
  log.write_verbatim(shared == nullptr ? result.text()
                                       : result.text(static_cast<std::size_t>(shared->part.message_bytes)));
  if (result.outcome != host::Outcome::Succeeded) return EXIT_FAILURE;
  // Last of all: any exit code but 0 tells the operator that the next command may be waiting in vain.
  return shared == nullptr || shared->pod.leave(shared->part.name) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace refit::agent
