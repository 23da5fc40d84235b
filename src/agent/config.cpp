#include "agent/config.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>

#include "base/text.hpp"

namespace refit::agent {
namespace {

bool is_strict_semver(const std::string& text) {
  static const RE2 pattern(fmt::format(R"({0}\.{0}\.{0}(-{1}(\.{1})*)?(\+{2}(\.{2})*)?)", R"((0|[1-9]\d*))",
                                       R"((0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*))", "[0-9A-Za-z-]+"));
  return RE2::FullMatch(text, pattern);
}

bool is_script_name(const std::string& text) {
  static const RE2 pattern(R"([\w.-]+)");
  return RE2::FullMatch(text, pattern);
}

// A place in the document. Reading it as a type that it does not have records a fault and gives nothing,
// so the rules for its value are passed over and one mistake is reported once.
class Field {
 public:
  Field(const json::value* value, std::string path, std::vector<std::string>& faults)
      : value_(value), path_(std::move(path)), faults_(&faults) {}

  [[nodiscard]] bool present() const { return value_ != nullptr; }
  void fault(std::string_view what) const {
    faults_->push_back(path_.empty() ? std::string(what) : fmt::format("{}: {}", path_, what));
  }

  // Only for a field that is_object().
  [[nodiscard]] Field operator[](std::string_view key) const {
    return {value_->get_object().if_contains(key),
            fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", shorten(key, 64)), *faults_};
  }

  [[nodiscard]] bool is_object() const { return is(json::kind::object, "an object"); }

  [[nodiscard]] std::vector<std::pair<std::string, Field>> members() const {
    std::vector<std::pair<std::string, Field>> members;
    if (!is_object()) return members;
    for (const auto& member : value_->get_object()) members.emplace_back(member.key(), (*this)[member.key()]);
    return members;
  }

  [[nodiscard]] std::vector<Field> items(std::string_view expected) const {
    std::vector<Field> items;
    if (!is(json::kind::array, expected)) return items;
    for (const json::value& item : value_->get_array()) {
      items.emplace_back(&item, fmt::format("{}[{}]", path_, items.size()), *faults_);
    }
    return items;
  }

  [[nodiscard]] bool is_empty_list() const {
    return present() && value_->is_array() && value_->get_array().empty();
  }

  [[nodiscard]] std::optional<std::string> string(std::string_view expected = "a string") const {
    if (!is(json::kind::string, expected)) return std::nullopt;
    std::string text = JsonView(*value_).string();
    if (!text.contains('\0')) return text;
    fault("has a NUL character, which no path, argument or variable can hold");
    return std::nullopt;
  }

  [[nodiscard]] std::string string_that(bool (*valid)(const std::string&), std::string_view expected) const {
    const auto text = string(expected);
    if (text && !valid(*text)) mismatch(expected);
    return text.value_or("");
  }

  [[nodiscard]] std::vector<std::string> strings() const {
    std::vector<std::string> strings;
    for (const Field& item : items("a list of strings")) strings.push_back(item.string().value_or(""));
    return strings;
  }

  [[nodiscard]] bool boolean() const { return is(json::kind::bool_, "true or false") && value_->get_bool(); }
  [[nodiscard]] std::int64_t integer() const {
    return is(json::kind::int64, "a whole number, with no quotes or decimal point") ? value_->get_int64() : 0;
  }

 private:
  [[nodiscard]] bool is(json::kind kind, std::string_view expected) const {
    if (present() && value_->kind() == kind) return true;
    mismatch(expected);
    return false;
  }

  void mismatch(std::string_view expected) const {
    fault(present() ? fmt::format("must be {}, not {}", expected, shorten(to_text(*value_), 64))
                    : fmt::format("is missing; it must be {}", expected));
  }

  const json::value* value_;
  std::string path_;
  std::vector<std::string>* faults_;
};

void check_script_file(const Field& path, const Script& script, const HasFile& has_file) {
  const std::string file = script.file();
  if (file == ".." || file.starts_with("../")) {
    path.fault(fmt::format("{} is outside the package; give a path below skyhook_dir", script.path));
  } else if (!has_file(file)) {
    path.fault(fmt::format("the package has no file {}", file));
  }
}

StringMap read_script_environment(const Field& field) {
  StringMap environment;
  if (!field.present()) return environment;
  for (const auto& [name, value] : field.members()) {
    if (name.empty() || name.contains('=') || name.contains('\0')) value.fault("is not a variable's name");
    environment[name] = value.string().value_or("");
  }
  return environment;
}

Script read_script(const Field& field, std::optional<Mode> mode, const HasFile& has_file) {
  static const std::set<std::string_view> keys{"name",        "path",         "arguments",
                                               "returncodes", "env",          "on_host",
                                               "idempotence", "upgrade_step", "requires_interrupt"};
  Script script;
  if (!field.is_object()) return script;
  for (const auto& [key, value] : field.members()) {
    if (!keys.contains(key)) value.fault("is not one of a step's keys: " + join(keys, ", "));
  }
  script.name = field["name"].string_that(is_script_name, "made of letters, digits, _, - and .");
  if (const auto path = field["path"].string()) {
    script.path = *path;
    check_script_file(field["path"], script, has_file);
  }
  script.arguments = field["arguments"].strings();
  const Field codes = field["returncodes"];
  for (const Field& code : codes.items("a list such as [0]")) script.success_codes.push_back(code.integer());
  if (codes.is_empty_list()) codes.fault("needs at least one exit code, such as [0]");
  script.environment = read_script_environment(field["env"]);
  script.on_host = field["on_host"].boolean();
  script.always_runs = field["idempotence"].boolean();
  script.takes_versions = field["upgrade_step"].boolean();

  if (script.takes_versions && (!mode || mode->stage != Stage::Upgrade)) {
    field["upgrade_step"].fault("can be true only in upgrade and upgrade-check");
  }
  if (script.takes_versions && !script.arguments.empty()) {
    field["arguments"].fault("must be empty, because an upgrade_step is given the two versions");
  }
  return script;
}

void read_modes(const Field& modes, const HasFile& has_file, Config& config) {
  for (const auto& [name, field] : modes.members()) {
    const auto mode = parse_mode(name);
    if (!mode && name != "interrupt") {
      field.fault(fmt::format("is not a mode; use {}", known_modes));
      continue;
    }
    std::vector<Script> scripts;
    for (const Field& item : field.items("a list of steps"))
      scripts.push_back(read_script(item, mode, has_file));
    if (mode) config.modes[*mode] = std::move(scripts);
  }
}

void check_modes(const Field& modes, const Config& config) {
  if (std::ranges::all_of(config.modes, [](const auto& mode) { return mode.second.empty(); })) {
    modes.fault("has no steps; add one to apply or config, and one that checks it");
  } else if (std::ranges::all_of(config.modes, [](const auto& mode) { return mode.first.check; })) {
    modes.fault("has only check modes; add a mode such as apply, even an empty one");
  }
  for (const Stage stage : all_stages) {
    if (!config.scripts({stage, false}).empty() && config.scripts({stage, true}).empty()) {
      modes[name_of({stage, true})].fault(
          fmt::format("needs a step, to check the work of {}", name_of({stage, false})));
    }
  }
}

// By convention x.sh is checked by x_check.sh, or by itself with other arguments.
std::vector<std::string> find_unchecked_scripts(const Config& config) {
  std::vector<std::string> warnings;
  for (const Stage stage : all_stages) {
    std::set<std::string> checks;
    for (const Script& check : config.scripts({stage, true})) checks.insert(check.path);
    for (const Script& script : config.scripts({stage, false})) {
      std::filesystem::path twin(script.path);
      twin.replace_filename(twin.stem().string() + "_check" + twin.extension().string());
      if (checks.contains(script.path) || checks.contains(twin.string())) continue;
      warnings.push_back(
          fmt::format("modes.{}: has no {} to check {}", name_of({stage, true}), twin.string(), script.path));
    }
  }
  return warnings;
}

}  // namespace

std::string Script::file() const { return std::filesystem::path("skyhook_dir/" + path).lexically_normal(); }

std::span<const Script> Config::scripts(Mode mode) const {
  const auto found = modes.find(mode);
  return found != modes.end() ? found->second : std::span<const Script>();
}

bool is_file_name(const std::string& text) {
  return !text.empty() && text != "." && text != ".." && !text.contains('/') && text.size() <= NAME_MAX;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

ConfigReport parse_config(std::string_view text, const HasFile& has_file) {
  const auto document = parse_json(without_byte_order_mark(text));
  if (!document) return {.faults = {document.error().message}};

  ConfigReport report;
  const Field top(&*document, "", report.faults);
  if (!top.is_object()) return report;
  Config& config = report.config;
  std::ignore = top["schema_version"].string_that([](const std::string& v) { return v == "v1"; }, R"("v1")");
  config.name = top["package_name"].string_that(is_file_name, "usable as a directory's name");
  config.version = top["package_version"].string_that(is_strict_semver, R"(a version like "1.2.3")");
  config.expected_config_files = top["expected_config_files"].strings();
  if (const Field modes = top["modes"]; modes.is_object()) {
    read_modes(modes, has_file, config);
    check_modes(modes, config);
  }
  if (report.faults.empty()) report.warnings = find_unchecked_scripts(config);
  return report;
}

}  // namespace refit::agent
