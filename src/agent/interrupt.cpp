#include "agent/interrupt.hpp"

#include <absl/time/clock.h>

#include <algorithm>

#include "agent/boot.hpp"
#include "agent/config.hpp"
#include "agent/output.hpp"
#include "agent/process.hpp"
#include "agent/signals.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

// Any command here may end the agent itself. So each is flagged as complete before it runs, which is all
// that Skyhook's agent looks at, and a side file beside the flag says that its result is not known yet.

namespace refit::agent {
namespace {

using Words = std::vector<std::string>;

constexpr std::chrono::minutes reboot_patience(10);
constexpr std::string_view not_attempted = "attempt 0";

// "<package>/<version>"
Result<Path> package_in(const std::string& resource_id) {
  const auto views = split(resource_id, '_');
  const Words parts(views.begin(), views.end());
  if (parts.size() != 3 || !std::ranges::all_of(parts, is_file_name)) {
    return invalid(R"(SKYHOOK_RESOURCE_ID must be like "SKYHOOK-UID-GENERATION_PACKAGE_VERSION", not "{}")",
                   resource_id);
  }
  return Path(parts[1]) / parts[2];
}

Result<std::optional<std::string>> read_side_file(const Path& path) {
  if (!TRY(is_present(path))) return std::nullopt;
  const std::string text = TRY(read_file(path, 4096));
  return std::string(trim(text));
}

Result<> write_interrupt_flag(const Path& path) {
  const std::int64_t now = absl::ToUnixMicros(absl::Now());
  return write_file(path, fmt::format("{}.{:06}", now / 1'000'000, now % 1'000'000));
}

std::unexpected<Error> interrupt_failure(const Words& words, const Ending& ending) {
  say(fmt::format("INTERRUPT FAILED: {} {}", join(words, " "), ending.code()));
  return fail(ErrorKind::Unavailable, "interrupt {} {}{}", join(words, " "), ending.summary,
              ending.last_lines);
}

class InterruptRun {
 public:
  InterruptRun(Interrupt::Type type, const Path& package, Path working_directory, const Settings& settings)
      : type_(name_of(type)),
        flags_(settings.state_directory / "interrupts/flags" / settings.resource_id),
        log_name_(package / "interrupts" / type_),
        working_directory_(std::move(working_directory)),
        settings_(settings) {}

  Result<> note_no_op() const { return write_interrupt_flag(flags_ / "no_op.complete"); }

  Result<> run_each_once(const std::vector<Words>& commands) {
    for (std::size_t index = 0; index < commands.size(); ++index) TRY(run_once(index, commands[index]));
    return {};
  }

  Result<> reboot() {
    const Words words{"reboot"};
    const Boot boot = TRY(present_boot());
    // This needs no record, which may not outlast a boot. Nor does it leave one: a new machine under the
    // node's name would then pass over the reboot that is ordered for itself.
    if (boot.differs_from(settings_.ordered_at_boot)) {
      say("The node has booted since the reboot was ordered.");
      return {};
    }
    const std::string this_boot = boot.text();
    const Path flag = record(0, "complete");
    const Path side = record(0, "boot");
    const Path skyhook_side = record(0, "pending");  // Left by Skyhook's agent, from v7 on.

    const bool flagged = TRY(is_present(flag));
    const auto asked_in = TRY(read_side_file(side));
    const auto skyhook_asked_in = TRY(read_side_file(skyhook_side));
    const bool asked_this_boot = asked_in ? asked_in == this_boot : skyhook_asked_in == "boot-id:" + boot.id;
    const bool asked = flagged || skyhook_asked_in;
    if (asked && !asked_this_boot) {
      say("The node has rebooted.");
      if (!flagged) TRY(write_interrupt_flag(flag));
      return remove_tree(skyhook_side);
    }

    TRY(prepare(words));
    TRY(write_file(side, this_boot));
    TRY(write_interrupt_flag(flag));
    const Ending ending = execute(words);
    if (ending.exit_code != 0 && !ending.signal) {
      // A host that is already going down may refuse the command. To forget that boot would cost it a second
      // reboot.
      if (!asked && !stop_requested()) TRY(forget(flag, side));
      return interrupt_failure(words, ending);
    }
    say("Waiting for the node to go down.");
    wait_to_be_killed(reboot_patience);
    return fail(ErrorKind::Unavailable, "the node is still up {} minutes after it was told to reboot",
                reboot_patience.count());
  }

 private:
  Result<> run_once(std::size_t index, const Words& words) {
    const Path flag = record(index, "complete");
    const Path side = record(index, "pending");
    const auto unfinished = TRY(read_side_file(side));
    if (!unfinished && TRY(is_present(flag))) {
      say(fmt::format("Skipping {} because {} exists.", join(words, " "), flag.string()));
      return {};
    }
    TRY(prepare(words));
    // Until the last write before the command, the side file must not count an attempt.
    if (!unfinished) TRY(write_file(side, not_attempted));
    TRY(write_interrupt_flag(flag));
    Words command = words;
    if (!unfinished || unfinished == not_attempted || words[1] != "restart") {
      TRY(write_file(side, "attempt 1"));
    } else if (const std::string again = "attempt 2, " + last_start_of(words[2]);
               unfinished->starts_with("attempt 2") && unfinished != again) {
      // A restart that has ended the agent twice, as the container runtime's can, would do so for ever. The
      // unit has started since the second attempt was noted, so that attempt did reach systemd.
      command = {"systemctl", "is-active", words[2]};
    } else {
      TRY(write_file(side, again));
    }
    const Ending ending = execute(command);
    if (ending.exit_code == 0) return remove_tree(side);
    // A command that was killed has given no result, and its attempt stays on record.
    if (!ending.signal) TRY(forget(flag, side));
    return interrupt_failure(command, ending);
  }

  // Whatever could keep a command from starting comes before it is put on record.
  Result<> prepare(const Words& words) {
    if (!log_) log_ = TRY(RunLog::create(settings_, log_name_));
    if (!stop_requested()) return {};
    return fail(ErrorKind::Unavailable, "stopped by SIGTERM before {}", join(words, " "));
  }

  Ending execute(Words words) {
    say("Running " + join(words, " "));
    const auto program = find_program(words.front(), settings_.environment);
    if (!program) return Ending::not_started(fmt::format("the host has no {} in PATH", words.front()));
    words.front() = *program;
    return run_logged({std::move(words), settings_.environment, working_directory_}, *log_);
  }

  // Changes whenever the unit starts.
  std::string last_start_of(const std::string& unit) {
    const Ending shown = execute({"systemctl", "show", "--property=InactiveExitTimestampMonotonic", unit});
    return std::string(trim(shown.last_lines));
  }

  // The flag goes first: left alone, it would mean done.
  static Result<> forget(const Path& flag, const Path& side) {
    TRY(remove_tree(flag));
    return remove_tree(side);
  }

  [[nodiscard]] Path record(std::size_t index, std::string_view extension) const {
    return flags_ / fmt::format("{}_{}.{}", type_, index, extension);
  }

  std::string_view type_;
  Path flags_;
  Path log_name_;
  Path working_directory_;
  const Settings& settings_;
  std::optional<RunLog> log_;  // One for all commands, made only if one runs.
};

}  // namespace

Result<> run_interrupt(const Interrupt& interrupt, const Host& host, const Settings& settings) {
  const Path package = TRY(package_in(settings.resource_id));
  const bool has_copy = TRY(is_present(host.copy_directory));
  InterruptRun run(interrupt.type, package, has_copy ? host.copy_directory : "/", settings);
  switch (interrupt.type) {
    case Interrupt::Type::Reboot: return run.reboot();
    case Interrupt::Type::RestartServices: {
      std::vector<Words> commands{{"systemctl", "daemon-reload"}};
      for (const std::string& service : interrupt.services)
        commands.push_back({"systemctl", "restart", service});
      return run.run_each_once(commands);
    }
    case Interrupt::Type::RestartAllServices:
      return run.run_each_once({{"service", "procps", "force-reload"}});
    case Interrupt::Type::NoOp: return run.note_no_op();
    case Interrupt::Type::Script: break;
  }
  return {};
}

}  // namespace refit::agent
