#include <unistd.h>

#include "authoring/trial.hpp"
#include "authoring/validation.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"

namespace refit::cli {
namespace {

using authoring::Change;
using authoring::Path;

constexpr std::size_t most_changes_listed = 20;
constexpr std::size_t max_config_map_bytes = 1 << 20;

Result<Path> find_agent(const Invocation& given) {
  std::error_code unknown;
  const Path folder = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
  const auto places = given.has("agent") ? std::vector<Path>{given.value("agent")}
                                         : std::vector{folder / "refit-agent",
                                                       folder.parent_path() / "libexec/refit/refit-agent"};
  for (const Path& place : places) {
    if (access(place.c_str(), X_OK) == 0) return place;
  }
  return fail(ErrorKind::NotFound, "there is no agent at {}; name one with --agent", join(places, " or "));
}

Result<StringMap> assignments(const Invocation& given, std::string_view flag) {
  StringMap all;
  for (const std::string& text : given.values(flag)) {
    const auto equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      return invalid(R"(--{} "{}" needs a name, then "=")", flag, text);
    all[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return all;
}

Result<agent::Config> valid_config(Context& context, const Path& package) {
  auto verdict = TRY(authoring::validate_package(package));
  for (const auto& finding : verdict.findings) context.tell(finding.text());
  if (verdict.faults() > 0)
    return invalid("{} has {}, so nothing was run", package.string(), counted(verdict.faults(), "error"));
  return std::move(verdict.config);
}

Result<authoring::Trial> trial_asked_for(const Invocation& given) {
  authoring::Trial trial{.package = given.arguments.at(0),
                         .successor = given.value("upgrade-to"),
                         .runs_post_interrupt = given.has("post-interrupt")};
  trial.host.root = given.value("root");
  trial.host.agent = TRY(find_agent(given));
  trial.host.environment = TRY(assignments(given, "env"));
  trial.host.network = given.has("network");
  const StringMap sources = TRY(assignments(given, "config"));
  for (const auto& [key, file] : sources) {
    if (!agent::is_file_name(key)) return invalid(R"(--config: the key "{}" is not a file name)", key);
    trial.config_files[key] = TRY(about("--config " + key, read_file(file, max_config_map_bytes)));
  }
  return trial;
}

std::string_view word_for(Change::Kind kind) {
  return std::array{"added", "modified", "removed"}.at(std::to_underlying(kind));
}

void list_changes(Context& context, const std::vector<Change>& changes) {
  const std::size_t shown =
      context.format() == Format::Wide ? changes.size() : std::min(changes.size(), most_changes_listed);
  for (const Change& change : std::span(changes).first(shown)) {
    // A name may hold a line break.
    context.say("  {:8}  {}", word_for(change.kind), join(split(change.path, '\n'), "\\x0a"));
  }
  if (shown < changes.size()) context.say("  and {} more, which -o wide lists", changes.size() - shown);
}

void print_stage(Context& context, const authoring::StageResult& result) {
  const bool has_failed = !result.failed_mode.empty();
  context.say("{}, {}: {}, {}", result.phase, result.stage,
              has_failed ? result.failed_mode + " FAILED" : "ok", counted(result.changes.size(), "change"));
  list_changes(context, result.changes);
  if (!has_failed && !context.given().has("verbose")) return;
  for (const auto line : split(trim(result.output), '\n')) context.say("  | {}", line);
}

json::array changes_to_json(const std::vector<Change>& changes) {
  json::array all;
  for (const Change& each : changes)
    all.push_back(json::object{{"change", word_for(each.kind)}, {"path", printable(each.path)}});
  return all;
}

json::object trial_to_json(const authoring::TrialResult& result) {
  json::array stages;
  for (const auto& each : result.stages) {
    stages.push_back(json::object{{"phase", each.phase},
                                  {"stage", each.stage},
                                  {"succeeded", each.failed_mode.empty()},
                                  {"changes", changes_to_json(each.changes)},
                                  {"output", printable(each.output)}});
  }
  json::object document{{"succeeded", result.left_behind.has_value()},
                        {"secondInstallChangedFiles", result.repeat_changed_files},
                        {"stages", std::move(stages)}};
  if (result.left_behind) document["leftBehind"] = changes_to_json(*result.left_behind);
  return document;
}

}  // namespace

Result<> run_package_test(Context& context) {
  const auto trial = TRY(trial_asked_for(context.given()));
  const auto config = TRY(valid_config(context, trial.package));
  if (!trial.successor.empty()) TRY(valid_config(context, trial.successor));
  if (context.dry_run()) {
    context.say("Would test {} {} in a copy of {}", config.name, config.version, trial.host.root.string());
    return {};
  }
  const bool is_text = context.format() == Format::Table || context.format() == Format::Wide;
  const auto result = TRY(authoring::run_trial(trial, [&](const authoring::StageResult& stage) {
    if (is_text) print_stage(context, stage);
  }));
  const bool is_untidy = result.left_behind && (result.repeat_changed_files || !result.left_behind->empty());
  context.exit_code = !result.left_behind ? 1 : is_untidy && context.given().has("strict") ? 2 : 0;
  if (!context.present(trial_to_json(result), false, "") || !result.left_behind) return {};

  context.say("\nThe second install changed {}.",
              result.repeat_changed_files ? "files, so some step is not safe to repeat" : "nothing");
  context.say("Uninstall left {} behind.",
              result.left_behind->empty() ? "nothing" : counted(result.left_behind->size(), "change"));
  list_changes(context, *result.left_behind);
  if (!trial.runs_post_interrupt && !config.scripts({agent::Stage::PostInterrupt, true}).empty())
    context.say("No interrupt happens here, so post-interrupt was left out. --post-interrupt runs it.");
  return {};
}

}  // namespace refit::cli
