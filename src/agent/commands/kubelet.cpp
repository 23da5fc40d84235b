#include <re2/re2.h>

#include <algorithm>
#include <thread>

#include "agent/commands/actions.hpp"
#include "agent/commands/binaries.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

// systemd calls a kubelet active from the moment it is started, and starts one that fails again and again.
constexpr Duration steady_after = 15s;
constexpr Duration startup_patience = 90s;
constexpr Duration trial_patience = 60s;
constexpr std::string_view impossible_lock = "/dev/null/refit-trial";
constexpr std::size_t max_kubelet_text_bytes = 1 << 20;

// 0 if systemd has no such number for the unit.
Result<std::int64_t> kubelet_property(Attempt& attempt, std::string_view name) {
  static const RE2 number(R"(=(\d+))");
  const std::string answer =
      TRY(attempt.ask({"systemctl", "show", fmt::format("--property={}", name), "kubelet"}));
  std::int64_t value = 0;
  RE2::PartialMatch(answer, number, &value);
  return value;
}

Result<host::Argv> running_kubelet_flags(Attempt& attempt) {
  const std::int64_t process = TRY(kubelet_property(attempt, "MainPID"));
  if (process == 0) return invalid("systemd runs no kubelet");
  const std::string text = TRY(read_file(fmt::format("/proc/{}/cmdline", process), max_kubelet_text_bytes));
  const auto words = split(text, '\0');  // The last is empty.
  if (words.size() < 2 || !Path(words.front()).filename().string().contains("kubelet"))
    return invalid("the unit's main process is not the kubelet itself");
  host::Argv flags(words.begin() + 1, words.end() - 1);

  // Kubernetes 1.35 has no such flag, and its kubeadm takes it out of this file, though out of no other.
  static const RE2 dropped(R"((--pod-infra-container-image=[^\s"]*))");
  const std::string kubeadms =
      read_file("/var/lib/kubelet/kubeadm-flags.env", max_kubelet_text_bytes).value_or("");
  if (std::string flag; RE2::PartialMatch(kubeadms, dropped, &flag)) {
    if (const auto found = std::ranges::find(flags, flag); found != flags.end()) flags.erase(found);
  }
  return flags;
}

// The last line, unless that is the end of a stack trace. An unknown feature gate makes a kubelet panic.
std::string complaint_in(std::string_view output) {
  const auto lines = split(trim(output), '\n');
  const auto panic = std::ranges::find_if(lines, [](auto line) { return line.starts_with("panic: "); });
  return shorten(panic != lines.end() ? *panic : lines.back(), 512);
}

Result<> check_kubelet_is_steady(Attempt& attempt) {
  if (!attempt.ask({"systemctl", "is-active", "kubelet"})) return invalid("it is not running");
  const std::chrono::microseconds started(TRY(kubelet_property(attempt, "ActiveEnterTimestampMonotonic")));
  if (Clock::now().time_since_epoch() - started >= steady_after) return {};
  return invalid("it has not stayed up for {}", format_duration(steady_after));
}

// SIGTERM does not end this wait: nothing could be sent to a node that is left with no kubelet.
Result<> restart_kubelet(Attempt& attempt, const host::Installation& installation) {
  TRY(attempt.run_argvs(/*skipped=*/installation.binaries.command.empty() ? 0 : 1));
  const auto limit = Clock::now() + std::min<Clock::duration>(startup_patience, attempt.time_left());
  while (true) {
    auto steady = check_kubelet_is_steady(attempt);
    if (steady || Clock::now() + 1s >= limit) return steady;
    std::this_thread::sleep_for(500ms);
  }
}

// Says how that went.
std::string restore_kubelet(Attempt& attempt, const host::Installation& installation) {
  attempt.allow_at_least(host::kill_delay);
  if (const auto put = put_back(attempt, "kubelet", installation.kubernetes_version); !put)
    return "the old one cannot be put back: " + put.error().message;
  // A unit that has failed too often refuses to start.
  std::ignore = attempt.ask({"systemctl", "reset-failed", "kubelet"});
  const auto restarted = restart_kubelet(attempt, installation);
  return restarted ? "the old one is back and running"
                   : "the old one is back, and fails too: " + restarted.error().message;
}

}  // namespace

Result<> try_new_kubelet(Attempt& attempt) {
  auto argv = running_kubelet_flags(attempt);
  if (!argv) {
    attempt.warn("the new kubelet was not tried: " + argv.error().message);
    return {};
  }
  // A kubelet has no dry run. But it takes its lock when it has checked all this and before it does anything,
  // and no file can be made there.
  argv->insert(argv->begin(), "kubelet");
  argv->push_back(fmt::format("--lock-file={}", impossible_lock));
  std::string output;
  const Ending ending =
      attempt.try_out(*argv, *attempt.image(), trial_patience, [&](int, std::string_view bytes) {
        if (output.size() < max_kubelet_text_bytes) output += bytes;
      });
  const std::string complaint = complaint_in(output);
  if (!ending.timed_out && (ending.exit_code == 0 || complaint.contains(impossible_lock))) return {};
  return invalid(
      "the new kubelet would not start; mend the node's flags, configuration or cgroups, and restart its "
      "kubelet. It {}: {}",
      ending.timed_out ? "did not finish its checks" : ending.summary, complaint);
}

Result<> upgrade_kubelet(Attempt& attempt, const host::Installation& installation) {
  TRY(install(attempt, installation, {"kubelet", "kubectl"}));
  const auto restarted = restart_kubelet(attempt, installation);
  if (restarted) return {};
  return invalid("the kubelet {} did not come up: {}; {}. See journalctl -u kubelet on the node",
                 installation.kubernetes_version, restarted.error().message,
                 restore_kubelet(attempt, installation));
}

}  // namespace refit::agent
