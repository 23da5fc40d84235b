#include "operator/options.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "model/setting_table.hpp"

namespace refit::op {
namespace {

using namespace setting;
using setting::into;

Reader into(Address& target) {
  return [&target](const std::string& value) -> Result<> {
    std::string bracketed;
    std::string bare;
    unsigned port = 0;
    if (!RE2::FullMatch(value, R"((?:\[([^\]]+)\]|([-.\w]*)):(\d{1,5}))", &bracketed, &bare, &port) ||
        port > 65535) {
      return invalid("\"{}\" is not [host]:port, such as :8080 or 127.0.0.1:8080", shorten(value, 80));
    }
    target = {bracketed + bare, static_cast<std::uint16_t>(port)};
    return {};
  };
}

Reader into(log::Level& target) {
  using enum log::Level;
  return one_of(target,
                {{"debug", Debug},
                 {"info", Info},
                 {"warn", Warn},
                 {"error", Error},
                 {"dpanic", Error},
                 {"panic", Error},
                 {"fatal", Error}},
                "debug, info, warn or error");
}

Reader into(log::TimeFormat& target) {
  using enum log::TimeFormat;
  return [&target](const std::string& value) {
    const std::map<std::string_view, log::TimeFormat> formats{{"rfc3339", Rfc3339},
                                                              {"rfc3339nano", Rfc3339Nano},
                                                              {"iso8601", Iso8601},
                                                              {"millis", EpochMillis},
                                                              {"nanos", EpochNanos}};
    const auto found = formats.find(lower_case(value));
    target = found != formats.end() ? found->second : EpochSeconds;
    return Result<>();
  };
}

Reader unused_duration(Duration least) {
  return [least](const std::string& value) {
    Duration unused{};
    return into(unused, least)(value);
  };
}

Result<> refuse_artifacts(const std::string& value) {
  bool wanted = false;
  TRY(into(wanted)(value));
  return wanted ? invalid("Refit runs packages only from images: unset this") : Result<>();
}

std::vector<Setting> process_settings(Options& o) {
  return {
      {"METRICS_PORT", ":8080", "Serves /metrics", into(o.metrics_address)},
      {"METRICS_SECURE", "false", "Serve /metrics over HTTPS, to authorised tokens only",
       into(o.metrics_secure)},
      {"PROBE_PORT", ":8081", "Serves /healthz and /readyz", into(o.probe_address)},
      {"LEADER_ELECTION", "false", "Act only while holding the Lease", into(o.leader_election)},
      {"RELEASE_NAME", "", "Do not lead while Skyhook's operator runs in this Helm release",
       or_empty(into(o.release_name, object_name))},
      {"ENABLE_WEBHOOKS", "true", "Serve the admission webhooks", into(o.webhooks)},
      {"WEBHOOK_PORT", ":9443", "Where they are served", into(o.webhook_address)},
      {"WEBHOOK_SECRET_NAME", "webhook-cert", "Holds their certificate", into(o.webhook_secret, object_name)},
      {"WEBHOOK_SERVICE_NAME", "skyhook-operator-webhook-service", "The Service in front of them",
       into(o.webhook_service, dns_label)},
      {"DEPLOYMENT_NAME", "", "The Deployment that owns that Secret",
       or_empty(into(o.deployment_name, object_name))},
      {"CLEAN_UP", "none", "Do not operate, but have the running operator remove `standbys` or `everything`",
       one_of(o.clean_up,
              {{"none", CleanUp::None}, {"standbys", CleanUp::Standbys}, {"everything", CleanUp::Everything}},
              "none, standbys or everything")},
      {"CLEAN_UP_TIMEOUT", "4m", "How long that may take", into(o.clean_up_timeout)},
      {"STANDBY_ROLE", "", "No standby is made after a clean-up until this ClusterRole has been deleted",
       or_empty(into(o.standby_role, object_name))},
      {"LOG_LEVEL", "debug", "debug, info, warn or error", into(o.log_level)},
      {"LOG_ENCODER", "json", "json or console",
       one_of(o.log_encoder, {{"json", log::Encoder::Json}, {"console", log::Encoder::Console}},
              "json or console")},
      {"LOG_TIME_ENCODER", "rfc3339", "rfc3339, rfc3339nano, iso8601, millis, nanos or epoch",
       into(o.log_time_format)},
      {"LOG_STACK_TRACE_LEVEL", "warn", "Unused", [](const std::string&) { return Result<>(); }},
      {"DEFAULT_INTERVAL", "10m", "Unused, as nothing polls", unused_duration(1min)},
      {"LEGACY_CLEANUP_DELAY", "24h", "Unused, as state is moved and not copied", unused_duration({})},
      {"PACKAGE_ARTIFACTS", "false", "Must be false", refuse_artifacts},
      // The variable KUBECONFIG is a list of files, which load_connection() reads by itself.
      {"KUBECONFIG", "", "The one kubeconfig file to use", into(o.connection.kubeconfig, any_text), false},
      {"CONTEXT", "", "The kubeconfig context to use", into(o.connection.context, any_text), false},
  };
}

std::vector<Setting> settings_of(Options& options) {
  auto settings = model::setting_table(options.settings);
  std::ranges::move(process_settings(options), std::back_inserter(settings));
  return settings;
}

// The values given, by flag. A switch needs no value.
Result<StringMap> read_flags(std::span<const std::string_view> arguments,
                             const std::vector<Setting>& settings) {
  StringMap given;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const std::string flag(word->substr(0, word->find('=')));
    const auto setting = std::ranges::find(settings, flag, &Setting::flag);
    if (setting == settings.end())
      return invalid("\"{}\" is not a flag; --help lists them", shorten(flag, 80));
    if (word->contains('=')) {
      given[flag] = word->substr(flag.size() + 1);
    } else if (word + 1 != arguments.end() && !word[1].starts_with("--")) {
      given[flag] = *++word;
    } else if (setting->is_switch()) {
      given[flag] = "true";
    } else {
      return invalid("{} needs a value", flag);
    }
  }
  return given;
}

}  // namespace

Result<Options> read_options(std::span<const std::string_view> arguments, const Environment& environment) {
  Options options;
  const auto settings = settings_of(options);
  const StringMap flags = TRY(read_flags(arguments, settings));
  std::vector<std::string> faults;
  for (const Setting& setting : settings) {
    const auto flag = flags.find(setting.flag());
    const char* variable = setting.has_variable ? environment(setting.variable.c_str()) : nullptr;
    const auto read =
        flag != flags.end()
            ? about(flag->first, setting.read(flag->second))
            : about(setting.variable, setting.read(variable != nullptr ? variable : setting.fallback));
    if (!read) faults.push_back(read.error().message);
  }
  if (!faults.empty()) return invalid("{}", join(faults, "\n"));
  return options;
}

std::string usage() {
  std::string text =
      "Usage: refit-operator [FLAG...]\n\n"
      "Carries out a cluster's Skyhooks. It connects as kubectl does, or as its pod's service account.\n"
      "A flag takes precedence over its environment variable.\n\n";
  Options unused;
  for (const Setting& setting : settings_of(unused)) {
    text += fmt::format("  {}={}{}\n        {}.\n", setting.flag(),
                        setting.fallback.empty() ? "\"\"" : setting.fallback,
                        setting.has_variable ? fmt::format("  (${})", setting.variable) : "", setting.help);
  }
  return text + "  --version\n  --help\n";
}

}  // namespace refit::op
