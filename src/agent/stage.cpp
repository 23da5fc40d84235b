#include "agent/stage.hpp"

#include <absl/time/clock.h>

#include <algorithm>

#include "agent/copies.hpp"
#include "agent/history.hpp"
#include "agent/marker.hpp"
#include "agent/output.hpp"
#include "agent/package_folder.hpp"
#include "agent/script_program.hpp"
#include "agent/signals.hpp"
#include "agent/tree.hpp"
#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace refit::agent {
namespace {

Result<> lay_root_dir(const Path& package) {
  if (!TRY(has_root_dir(package))) return {};
  const Directory tree = TRY(open_directory(package / "root_dir"));
  return about("root_dir", copy_tree(tree, "/"));
}

Result<> require_config_files(const Config& config, const Path& package) {
  std::vector<std::string> missing;
  for (const std::string& name : config.expected_config_files) {
    if (!TRY(is_present(package / ("configmaps/" + name)))) missing.push_back(name);
  }
  if (missing.empty()) return {};
  return invalid("the package's configMap lacks {}, which expected_config_files in config.json asks for",
                 join(missing, ", "));
}

Result<> refuse_after_sigterm(const Script& script) {
  if (!stop_requested()) return {};
  return fail(ErrorKind::Unavailable, "stopped by SIGTERM before step {}", script.name);
}

// As the files that Skyhook's agent shares with this one spell it.
std::string_view python_bool(bool value) { return value ? "True" : "False"; }

Result<> write_script_flag(const Path& path, const Script& script) {
  const std::string now = absl::FormatTime("%Y-%m-%dT%H:%M:%E6S", absl::Now(), absl::LocalTimeZone());
  return write_file(path,
                    fmt::format("last_run: {}\nstep_always_runs: {}", now, python_bool(script.always_runs)));
}

class ModeRun {
 public:
  ModeRun(Mode mode, const Config& config, const Host& host, const Settings& settings)
      : mode_(mode),
        config_(config),
        host_(host),
        settings_(settings),
        flags_(settings.state_directory / "flags"),
        history_(settings.state_directory / "history" / (config.name + ".json")) {}

  // Flags say what is on the host, so none outlasts work on another version, or the start of an uninstall.
  Result<> drop_stale_flags() const {
    const Path own = flags_ / config_.name;
    if (mode_ == Mode{Stage::Uninstall}) return remove_tree(own);
    if (!installs() || !TRY(is_present(own)) || !TRY(follows_another_version())) return {};
    // The others go last, since they may be all that tells of another version.
    TRY(remove_tree(own / config_.version));
    return remove_tree(own);
  }

  Result<> run() {
    TRY(write_file(flags_ / "START", ""));
    if (installs()) TRY(record_attempt(history_, config_.version));
    if (mode_.stage == Stage::Upgrade) {
      std::string previous = TRY(version_before(history_, history_entry()));
      upgrade_ = Upgrade{std::move(previous), config_.version};
    }
    if (config_.scripts(mode_).empty()) {
      warn(fmt::format("the package has no {} steps", name_of(mode_)));
    } else {
      TRY(mode_.check ? run_checks() : run_work());
    }
    return mode_.check ? record_stage() : Result<>();
  }

 private:
  [[nodiscard]] bool installs() const { return mode_ == Mode{Stage::Apply} || mode_ == Mode{Stage::Upgrade}; }

  Result<bool> follows_another_version() const {
    const Attempts attempts = TRY(attempts_in(history_));
    if (!attempts.latest.empty() && attempts.latest != config_.version) return true;
    // A version that never passed its check has left flags, and perhaps nothing in the history.
    const Directory versions = TRY(open_directory(flags_ / config_.name));
    const auto names = TRY(list_names(versions));
    return std::ranges::any_of(names, [&](const std::string& name) {
      return name != config_.version && Version::parse(name) && !attempts.recorded.contains(name);
    });
  }

  Result<> run_work() const {
    if (settings_.ignore_script_flags) warn("OVERLAY_ALWAYS_RUN_STEP is set, so finished steps run again");
    for (const Script& script : config_.scripts(mode_)) {
      const Path flag = (flags_ / below_package(flag_name(script))).lexically_normal();
      if (runs_only_once(script) && TRY(is_present(flag))) {
        say(fmt::format("Skipping {} because {} exists.", script.path, flag.string()));
        continue;
      }
      TRY(refuse_after_sigterm(script));
      TRY(run_and_flag(script, flag));
    }
    return {};
  }

  // The flag of a script that must run only once is written beforehand, under another name. On a full disk
  // the script would otherwise succeed, go unrecorded and run again at every retry.
  Result<> run_and_flag(const Script& script, const Path& flag) const {
    const Path prepared = flag.parent_path() / (".refit-" + sha256_hex(flag.string()).substr(0, 16));
    if (runs_only_once(script)) {
      TRY(about(fmt::format("step {} was not started", script.name), write_script_flag(prepared, script)));
    }
    auto ran = run_script(script);
    if (ran)
      ran = about(fmt::format("step {} succeeded, but its writes may be lost", script.name), sync_system());
    if (!ran) {
      std::ignore = remove_tree(prepared);
      return ran;
    }
    // Another package of the same name may have taken the prepared one.
    if (runs_only_once(script) && rename_file(prepared, flag)) return {};
    return about(fmt::format("step {} succeeded, but is not on record", script.name),
                 write_script_flag(flag, script));
  }

  Result<> run_checks() const {
    // Removed first, so that a run which is cut short leaves no earlier verdict standing.
    const Path all_checked = flags_ / (name_of(mode_) + "_ALL_CHECKED");
    TRY(remove_tree(all_checked));
    std::vector<std::string> results;
    std::vector<std::string> failures;
    for (const Script& script : config_.scripts(mode_)) {
      if (const auto allowed = refuse_after_sigterm(script); !allowed) {
        failures.push_back(allowed.error().message);
        break;
      }
      const auto passed = run_script(script);
      if (!passed) failures.push_back(passed.error().message);
      results.push_back(fmt::format("{} {}", script.path, python_bool(!passed)));
    }
    const auto written = write_file(flags_ / "check_results", join(results, "\n"));
    if (!written) failures.push_back(written.error().message);
    if (!failures.empty()) return fail(ErrorKind::Unavailable, "{}", join(failures, "\n"));
    return write_file(all_checked, "");
  }

  Result<> record_stage() const {
    switch (mode_.stage) {
      case Stage::Apply:
      case Stage::Upgrade: return record_version(history_, history_entry());
      case Stage::Uninstall:
        // First, because it frees space, and flags that outlive an uninstall skip the next install's scripts.
        TRY(remove_tree(flags_ / config_.name));
        return record_version(history_, history_entry());
      case Stage::Config:
      case Stage::PostInterrupt: break;
    }
    return {};
  }

  Result<> run_script(const Script& script) const {
    const auto started = start_script(script);
    const Ending ending = started ? *started : Ending::not_started(started.error().message);
    // The arguments as written: those that were filled in may be secrets.
    const std::string call = fmt::format("{} {}", script.path, join(script.arguments, " "));
    if (ending.exit_code && std::ranges::count(script.success_codes, *ending.exit_code) > 0) {
      say("SUCEEDED: " + call);  // Misspelt as by Skyhook's agent, for those who search logs for it.
      return {};
    }
    say(fmt::format("FAILED: {} {}", call, ending.code()));
    return fail(ErrorKind::Unavailable, "step {} {}{}", script.name, ending.summary, ending.last_lines);
  }

  Result<Ending> start_script(const Script& script) const {
    const Program program = TRY(program_for(script, host_, settings_.environment, upgrade_));
    RunLog log = TRY(RunLog::create(settings_, below_package(script.path)));
    return run_logged(program, log);
  }

  [[nodiscard]] HistoryEntry history_entry() const {
    return {mode_.stage == Stage::Uninstall ? "uninstalled" : config_.version,
            fmt::format("{} {}", name_of(Mode{mode_.stage}), printable(host_.copy_directory.string()))};
  }

  [[nodiscard]] bool runs_only_once(const Script& script) const {
    return !script.always_runs && !settings_.ignore_script_flags &&
           (mode_.stage == Stage::Apply || mode_.stage == Stage::PostInterrupt);
  }

  // Joined as text, because a script's path may begin with a slash.
  [[nodiscard]] Path below_package(std::string_view name) const {
    return fmt::format("{}/{}/{}", config_.name, config_.version, name);
  }

  Mode mode_;
  const Config& config_;
  const Host& host_;
  const Settings& settings_;
  Path flags_;
  Path history_;
  std::optional<Upgrade> upgrade_;
};

}  // namespace

Result<> validate_package(const Host& host, bool to_install) {
  const Config config = TRY(load_config(host.copy_directory));
  TRY(require_exec_mount(host.copy_directory / "config.json"));
  if (!to_install) return {};
  TRY(has_root_dir(host.copy_directory));
  return require_config_files(config, host.copy_directory);
}

Result<> run_mode(Mode mode, const Host& host, const Settings& settings) {
  const Config config = TRY(load_config(host.copy_directory));
  ModeRun run(mode, config, host, settings);
  TRY(run.drop_stale_flags());
  if (mode.stage != Stage::Uninstall) {
    TRY(lay_root_dir(host.copy_directory));
    TRY(require_config_files(config, host.copy_directory));
  }
  auto result = run.run();
  if (descendants_remain()) {
    warn("a step left a process running, which will end with this container; start daemons through systemd");
  }
  // Only after a success, so that failing generations do not push out the last one that worked.
  if (result && mode.check) {
    if (const auto pruned = prune_copies(host.copy_directory); !pruned)
      warn("old copies of packages stay: " + pruned.error().message);
  }
  return result;
}

}  // namespace refit::agent
