#include "base/host_command.hpp"

#include <boost/mp11/algorithm.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace refit::host {
namespace {

template <typename Kind, typename... Kinds>
concept OneOf = (std::same_as<Kind, Kinds> || ...);
template <typename Kind>
concept Installs = OneOf<Kind, UpgradeKubeadm, UpgradeKubeletAndKubectl>;
template <typename Kind>
concept Fieldless = std::is_empty_v<Kind>;

constexpr std::int64_t max_seconds = 366 * 24 * 3600;
constexpr std::array<std::string_view, 6> outcome_names{"Succeeded",   "ExecutionError", "Timeout",
                                                        "Interrupted", "ExternalCA",     "NotStarted"};

// Reading. Each error begins with the field's name.

template <typename T>
Result<T> below(std::string_view field, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}.{}", field, result.error().message);
  return result;
}

Result<std::int64_t> read_number(JsonView owner, std::string_view field, std::int64_t least) {
  const auto number = owner[field].optional_integer();
  if (number >= least && number <= max_seconds) return *number;
  return invalid("{}: must be a whole number from {} to {}", field, least, max_seconds);
}

Result<std::string> read_kubernetes_version(JsonView owner) {
  static const RE2 exact(R"(v\d+\.\d+\.\d+([-+][-+.0-9A-Za-z]+)?)");
  std::string version = owner["kubernetesVersion"].string();
  if (RE2::FullMatch(version, exact)) return version;
  return invalid(R"(kubernetesVersion: "{}" is not an exact version such as v1.34.3)", shorten(version, 40));
}

Result<Argv> read_argv(JsonView owner) {
  Argv argv = owner["command"].strings();
  if (argv.empty() || argv.front().empty()) return invalid("command: must list a program and its arguments");
  if (join(argv, "").contains('\0')) return invalid("command: no program can be given a NUL character");
  return argv;
}

Result<Binaries> read_binaries(JsonView value) {
  Binaries binaries{.image = value["image"].string(), .path = value["path"].string()};
  if (binaries.image.empty() != static_cast<bool>(value["command"])) {
    return invalid("binaries: must have either image and path, or command");
  }
  if (binaries.image.empty()) {
    binaries.command = TRY(below("binaries", read_argv(value)));
  } else if (!binaries.path.starts_with('/')) {
    return invalid("binaries.path: must be the absolute path of the image's directory with kubeadm");
  }
  return binaries;
}

Result<> read_fields(JsonView, Fieldless auto&) { return {}; }

Result<> read_fields(JsonView value, Installs auto& command) {
  command.installation = TRY(installation_from_json(value));
  return {};
}

Result<> read_fields(JsonView value, Wait& command) {
  command.seconds = TRY(read_number(value, "seconds", 0));
  return {};
}

Result<> read_fields(JsonView value, Preflight& command) {
  if (value["kubernetesVersion"]) command.kubernetes_version = TRY(read_kubernetes_version(value));
  if (value["binaries"]) command.binaries = TRY(read_binaries(value["binaries"]));
  if (value["certificates"] || value["expiringWithin"]) command.renewal = TRY(renewal_from_json(value));
  return {};
}

Result<> read_fields(JsonView value, KubeadmUpgradeApply& command) {
  command.kubernetes_version = TRY(read_kubernetes_version(value));
  command.flags = kubeadm_flags_from_json(value);
  return {};
}

Result<> read_fields(JsonView value, KubeadmUpgradeNode& command) {
  command.flags = kubeadm_flags_from_json(value);
  return {};
}

Result<> read_fields(JsonView value, KubeadmRenewCertificates& command) {
  command.renewal = TRY(renewal_from_json(value));
  return {};
}

Result<> read_fields(JsonView value, WaitControlPlane& command) {
  if (value["kubernetesVersion"]) command.kubernetes_version = TRY(read_kubernetes_version(value));
  return {};
}

Result<> read_fields(JsonView value, Exec& command) {
  command.command = TRY(read_argv(value));
  command.env = value["env"].string_map();
  command.idempotent = value["idempotent"].boolean();
  for (const auto& [name, text] : command.env) {
    if (name.empty() || name.contains('=') || (name + text).contains('\0')) {
      return invalid(R"(env: "{}" needs a name without "=", and no NUL character)", shorten(name, 40));
    }
  }
  return {};
}

// Writing.

// Without the members that are null or empty, as the API server would give it back.
json::object without_blanks(const json::object& members) {
  json::object kept;
  for (const auto& [name, value] : members) {
    if (!value.is_null() && value != "" && value != json::array() && value != json::object()) {
      kept[name] = value;
    }
  }
  return kept;
}

template <typename T>
json::value or_null(const std::optional<T>& value) {
  return value ? json::value(*value) : json::value();
}

json::object fields_of(const Fieldless auto&) { return {}; }

json::object fields_of(const Binaries& binaries) {
  return without_blanks(
      {{"image", binaries.image}, {"path", binaries.path}, {"command", to_json(binaries.command)}});
}

json::object fields_of(const KubeadmFlags& flags) {
  return {{"etcdUpgrade", or_null(flags.etcd_upgrade)},
          {"certificateRenewal", or_null(flags.certificate_renewal)},
          {"patches", flags.patches},
          {"ignorePreflightErrors", to_json(flags.ignore_preflight_errors)},
          {"skipPhases", to_json(flags.skip_phases)}};
}

json::object fields_of(const Renewal& renewal) {
  return {{"certificates", to_json(renewal.certificates)}, {"expiringWithin", renewal.expiring_within}};
}

json::object with_version(const std::string& version, json::object fields = {}) {
  fields["kubernetesVersion"] = version;
  return fields;
}

json::object fields_of(const Installs auto& command) {
  return with_version(command.installation.kubernetes_version,
                      {{"binaries", fields_of(command.installation.binaries)}});
}

json::object fields_of(const Preflight& command) {
  json::object fields = with_version(command.kubernetes_version, fields_of(command.renewal));
  if (command.binaries) fields["binaries"] = fields_of(*command.binaries);
  return fields;
}

json::object fields_of(const KubeadmUpgradeApply& command) {
  return with_version(command.kubernetes_version, fields_of(command.flags));
}

json::object fields_of(const Exec& command) {
  return {{"command", to_json(command.command)},
          {"env", to_json(command.env)},
          {"idempotent", command.idempotent ? json::value(true) : json::value()}};
}

json::object fields_of(const Wait& command) { return {{"seconds", command.seconds}}; }
json::object fields_of(const KubeadmUpgradeNode& command) { return fields_of(command.flags); }
json::object fields_of(const KubeadmRenewCertificates& command) { return fields_of(command.renewal); }
json::object fields_of(const WaitControlPlane& command) { return with_version(command.kubernetes_version); }

// The programs. A value is joined to its flag, so that none can pass for another flag.

Argv with_flags(Argv argv, const KubeadmFlags& flags) {
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) argv.push_back(fmt::format("--{}={}", name, value));
  };
  if (flags.etcd_upgrade) add("etcd-upgrade", fmt::format("{}", *flags.etcd_upgrade));
  if (flags.certificate_renewal) add("certificate-renewal", fmt::format("{}", *flags.certificate_renewal));
  add("patches", flags.patches);
  add("ignore-preflight-errors", join(flags.ignore_preflight_errors, ","));
  add("skip-phases", join(flags.skip_phases, ","));
  return argv;
}

// Shrinking a result.

// The longest end of a printable text that is at most `max_bytes` long and begins with a whole character.
std::string end_of(std::string_view text, std::size_t max_bytes) {
  std::size_t start = text.size() - std::min(text.size(), max_bytes);
  while (start < text.size() && (static_cast<unsigned char>(text[start]) & 0xc0) == 0x80) ++start;
  return std::string(text.substr(start));
}

// Escaping at most doubles a printable text.
json::array beginning_of(const Argv& argv, std::size_t max_bytes) {
  constexpr std::size_t punctuation = 3;
  json::array words;
  for (const std::string& word : argv) {
    if (max_bytes < 2 * punctuation) {
      words.emplace_back("...");
      break;
    }
    const std::string kept = shorten(printable(word), max_bytes - punctuation);
    max_bytes -= kept.size() + punctuation;
    words.emplace_back(kept);
  }
  return words;
}

// Its texts get their usual room, divided by `divisor`.
json::object all_but_output(const CommandResult& result, std::size_t divisor) {
  const auto time = [](std::optional<Instant> instant) { return instant ? format_time(*instant) : ""; };
  json::object value = without_blanks({{"outcome", name_of(result.outcome)},
                                       {"argv", beginning_of(result.argv, 512 / divisor)},
                                       {"exitCode", or_null(result.exit_code)},
                                       {"startTime", time(result.start_time)},
                                       {"completionTime", time(result.completion_time)},
                                       {"message", shorten(printable(result.message), 768 / divisor)},
                                       {"warning", shorten(printable(result.warning), 384 / divisor)}});
  if (result.nothing_to_do) value["nothingToDo"] = true;
  value["output"] = "";
  return value;
}

}  // namespace

Result<Installation> installation_from_json(JsonView value) {
  std::string version = TRY(read_kubernetes_version(value));
  Binaries binaries = TRY(read_binaries(value["binaries"]));
  return Installation{std::move(version), std::move(binaries)};
}

KubeadmFlags kubeadm_flags_from_json(JsonView value) {
  const auto choice = [](JsonView flag) { return flag ? std::optional(flag.boolean()) : std::nullopt; };
  return {choice(value["etcdUpgrade"]), choice(value["certificateRenewal"]), value["patches"].string(),
          value["ignorePreflightErrors"].strings(), value["skipPhases"].strings()};
}

Result<Renewal> renewal_from_json(JsonView value) {
  static const RE2 certificate_name("[a-z][-.a-z0-9]*");
  Renewal renewal{value["certificates"].strings(), value["expiringWithin"].scalar()};
  if (renewal.certificates.empty()) renewal.certificates = {"all"};
  for (const std::string& name : renewal.certificates) {
    if (RE2::FullMatch(name, certificate_name)) continue;
    return invalid(R"(certificates: "{}" is not a name such as all or apiserver)", shorten(name, 40));
  }
  if (!renewal.expiring_within.empty() && parse_duration(renewal.expiring_within).value_or(0s) <= 0s) {
    return invalid("expiringWithin: must be a positive duration such as 720h");
  }
  return renewal;
}

Result<Command> Command::from_json(JsonView value) {
  std::vector<std::string_view> keys;
  std::vector<Result<Action>> found;
  boost::mp11::mp_for_each<Action>([&]<typename Kind>(Kind kind) {
    keys.push_back(Kind::key);
    if (!value[Kind::key]) return;
    const auto read = below(Kind::key, read_fields(value[Kind::key], kind));
    found.push_back(read ? Result<Action>(std::move(kind)) : std::unexpected(read.error()));
  });
  if (found.size() != 1) return invalid("must have exactly one of {}", join(keys, ", "));
  Command command{TRY(std::move(found.front()))};
  for (const Argv& argv : command.argvs()) {
    if (join(argv, "").contains('\0'))
      return invalid("{}: no program can be given a NUL character", command.key());
  }
  if (value["timeoutSeconds"]) command.timeout_seconds = TRY(read_number(value, "timeoutSeconds", 1));
  return command;
}

json::object Command::to_json() const {
  json::object value;
  value[key()] = std::visit([](const auto& kind) { return without_blanks(fields_of(kind)); }, action);
  if (timeout_seconds) value["timeoutSeconds"] = *timeout_seconds;
  return value;
}

std::string_view Command::key() const {
  return std::visit([](const auto& kind) { return kind.key; }, action);
}

std::chrono::seconds Command::timeout() const {
  const bool slow = as<KubeadmUpgradeApply>() || as<KubeadmUpgradeNode>();
  return std::chrono::seconds(timeout_seconds.value_or(slow ? 1800 : 900));
}

bool Command::runs_on_host() const { return !as<Wait>() && !as<Pass>() && !as<Fail>(); }

bool Command::idempotent() const { return !as<Exec>() || as<Exec>()->idempotent; }

const Binaries* Command::binaries() const {
  if (const auto* kind = as<UpgradeKubeadm>()) return &kind->installation.binaries;
  if (const auto* kind = as<UpgradeKubeletAndKubectl>()) return &kind->installation.binaries;
  if (const auto* kind = as<Preflight>(); kind && kind->binaries) return &*kind->binaries;
  return nullptr;
}

std::vector<Argv> Command::argvs() const {
  std::vector<Argv> all;
  if (!as<Preflight>() && binaries() && !binaries()->command.empty()) all.push_back(binaries()->command);
  if (const auto* apply = as<KubeadmUpgradeApply>()) {
    const KubeadmFlags for_plan{.ignore_preflight_errors = apply->flags.ignore_preflight_errors};
    all.push_back(with_flags({"kubeadm", "upgrade", "plan", apply->kubernetes_version}, for_plan));
    all.push_back(
        with_flags({"kubeadm", "upgrade", "apply", apply->kubernetes_version, "--yes"}, apply->flags));
  } else if (const auto* node = as<KubeadmUpgradeNode>()) {
    all.push_back(with_flags({"kubeadm", "upgrade", "node"}, node->flags));
  } else if (as<UpgradeKubeletAndKubectl>()) {
    all.push_back({"systemctl", "daemon-reload"});
    all.push_back({"systemctl", "restart", "kubelet"});
  } else if (const auto* renew = as<KubeadmRenewCertificates>()) {
    for (const auto& name : renew->renewal.certificates) all.push_back({"kubeadm", "certs", "renew", name});
  } else if (const auto* exec = as<Exec>()) {
    all.push_back(exec->command);
  } else if (as<Reboot>()) {
    all.push_back({"reboot"});
  }
  return all;
}

Result<std::vector<Command>> plain_commands(std::string_view field, JsonView list, bool may_reboot) {
  // A request has a few short fields besides, and grows by a third as it is encoded.
  constexpr std::size_t max_command_bytes = max_request_bytes * 3 / 4 - 1024;
  std::vector<Command> commands;
  for (const JsonView item : list.array()) {
    const auto place = fmt::format("{}[{}]", field, commands.size());
    const auto& command = commands.emplace_back(TRY(about(place, Command::from_json(item))));
    if (command.runs_on_host() && !command.as<Exec>() && !(may_reboot && command.as<Reboot>()))
      return invalid("{}: {} cannot be used here; use an Operation", place, command.key());
    if (to_text(command.to_json()).size() > max_command_bytes)
      return invalid("{}: is longer than {} bytes; put it in a script on the host", place, max_command_bytes);
  }
  return commands;
}

std::string CommandRequest::encode() const {
  return base64_encode(to_text(json::object{{"task", task},
                                            {"index", index},
                                            {"attempt", attempt},
                                            {"timeoutSeconds", timeout_seconds},
                                            {"dryRun", dry_run},
                                            {"command", command.to_json()},
                                            {"orderedAtBoot", ordered_at_boot}}));
}

Result<CommandRequest> CommandRequest::decode(std::string_view argument) {
  static const RE2 uid("[0-9A-Za-z][-0-9A-Za-z]{0,127}");  // It names a directory on the host.
  const std::string text = TRY(base64_decode(argument));
  const json::value document = TRY(parse_json(text));
  const JsonView value(document);
  CommandRequest request{.task = value["task"].string(), .dry_run = value["dryRun"].boolean()};
  if (!RE2::FullMatch(request.task, uid)) return invalid("task: must be the UID of a RuntimeTask");
  if (value["dryRun"] && !value["dryRun"].value().is_bool()) return invalid("dryRun: must be true or false");
  request.index = TRY(read_number(value, "index", 1));
  request.attempt = TRY(read_number(value, "attempt", 1));
  request.timeout_seconds = TRY(read_number(value, "timeoutSeconds", 1));
  request.command = TRY(about("command", Command::from_json(value["command"])));
  request.ordered_at_boot = value["orderedAtBoot"].string();
  return request;
}

std::string_view name_of(Outcome outcome) { return outcome_names.at(std::to_underlying(outcome)); }

std::string CommandResult::text(std::size_t max_bytes) const { return to_text(to_json(max_bytes)); }

json::object CommandResult::to_json(std::size_t max_bytes) const {
  max_bytes = std::min(max_bytes, max_text_bytes);
  json::object value = all_but_output(*this, 1);
  // Escaping can double these, which only the whole of `max_text_bytes` is sure to hold.
  for (std::size_t divisor = 2; divisor <= 16 && to_text(value).size() > max_bytes; divisor *= 2)
    value = all_but_output(*this, divisor);
  for (std::string kept = end_of(printable(output), max_output_bytes);;) {
    value["output"] = kept;
    const std::string text = to_text(value);
    if (text.size() <= max_bytes || kept.empty()) return value;
    kept = end_of(kept, kept.size() - std::min(kept.size(), (text.size() - max_bytes + 1) / 2));
  }
}

Result<CommandResult> CommandResult::parse(std::string_view text) {
  const json::value document = TRY(parse_json(text));
  return from_json(document);
}

Result<CommandResult> CommandResult::from_json(JsonView value) {
  const auto* name = std::ranges::find(outcome_names, value["outcome"].text());
  if (name == outcome_names.end()) return invalid("outcome must be one of {}", join(outcome_names, ", "));
  return CommandResult{.outcome = static_cast<Outcome>(name - outcome_names.begin()),
                       .argv = value["argv"].strings(),
                       .exit_code = value["exitCode"].optional_integer(),
                       .start_time = parse_time(value["startTime"].text()),
                       .completion_time = parse_time(value["completionTime"].text()),
                       .output = value["output"].string(),
                       .message = value["message"].string(),
                       .nothing_to_do = value["nothingToDo"].boolean(),
                       .warning = value["warning"].string()};
}

}  // namespace refit::host
