#include "authoring/trial.hpp"

#include <csignal>

#include "agent/config.hpp"
#include "base/file.hpp"

namespace refit::authoring {
namespace {

using agent::Stage;

constexpr std::string_view second_install = "second install";

volatile std::sig_atomic_t was_interrupted = 0;

struct Phase {
  std::string_view name;
  std::vector<Stage> stages;
  Path package;
  bool raises_version = false;
};

std::vector<Phase> phases_of(const Trial& trial) {
  const auto ending_in_config = [&](Stage first) {
    std::vector stages{first, Stage::Config};
    if (trial.runs_post_interrupt) stages.push_back(Stage::PostInterrupt);
    return stages;
  };
  const bool is_own_successor = trial.successor.empty();
  const Path& successor = is_own_successor ? trial.package : trial.successor;
  return {{"install", ending_in_config(Stage::Apply), trial.package},
          {second_install, ending_in_config(Stage::Apply), trial.package},
          {"upgrade", ending_in_config(Stage::Upgrade), successor, is_own_successor},
          {"uninstall", {Stage::Uninstall}, successor, is_own_successor}};
}

Result<std::string> config_of_next_major_version(const Path& package) {
  const std::string text = TRY(read_file(package / "config.json", agent::max_config_bytes));
  json::value config = TRY(parse_json(agent::without_byte_order_mark(text)));
  const auto major = std::strtoull(JsonView(config)["package_version"].string().c_str(), nullptr, 10);
  config.as_object()["package_version"] = fmt::format("{}.0.0", major + 1);
  return to_text(config);
}

Result<StringMap> files_for(const Phase& phase, const Trial& trial) {
  StringMap files{{"node-metadata/labels.json", R"({"kubernetes.io/hostname":"test-node"})"},
                  {"node-metadata/annotations.json", "{}"},
                  {"node-metadata/packages.json", R"({"packages":{}})"}};
  for (const auto& [key, content] : trial.config_files) files["configmaps/" + key] = content;
  if (phase.raises_version) files["config.json"] = TRY(config_of_next_major_version(phase.package));
  return files;
}

Result<StageResult> run_stage(const ThrowawayHost& host, const Phase& phase, Stage stage) {
  StageResult result{std::string(phase.name), name_of(agent::Mode{stage})};
  for (const bool check : {false, true}) {
    if (was_interrupted != 0) return fail(ErrorKind::Unavailable, "interrupted");
    const AgentRun ran = TRY(host.run({stage, check}));
    result.output += ran.output;
    if (ran.succeeded) continue;
    result.failed_mode = name_of(agent::Mode{stage, check});
    break;
  }
  return result;
}

}  // namespace

Result<TrialResult> run_trial(const Trial& trial, const std::function<void(const StageResult&)>& tell) {
  // Ctrl-C reaches the sandbox too. Outliving it lets the copy be removed.
  std::signal(SIGINT, [](int) { was_interrupted = 1; });
  const auto host = TRY(ThrowawayHost::make(trial.host));
  const Snapshot first = TRY(host->snapshot({}));
  Snapshot latest = first;
  TrialResult result;
  for (const Phase& phase : phases_of(trial)) {
    const StringMap files = TRY(files_for(phase, trial));
    TRY(host->deliver(phase.package, files));
    const Snapshot before = latest;
    for (const Stage stage : phase.stages) {
      StageResult outcome = TRY(run_stage(*host, phase, stage));
      Snapshot after = TRY(host->snapshot(latest));
      outcome.changes = after.changes_since(latest);
      latest = std::move(after);
      tell(outcome);
      if (!result.stages.emplace_back(std::move(outcome)).failed_mode.empty()) return result;
    }
    if (phase.name == second_install) result.repeat_changed_files = !latest.changes_since(before).empty();
  }
  result.left_behind = latest.changes_since(first);
  return result;
}

}  // namespace refit::authoring
