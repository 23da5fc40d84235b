#include "agent/settings.hpp"

#include <unistd.h>

#include "base/agent_env.hpp"
#include "base/text.hpp"

namespace refit::agent {

StringMap own_environment() {
  StringMap environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    environment[std::string(text.substr(0, equals))] = text.substr(equals + 1);
  }
  return environment;
}

StringMap host_environment() {
  StringMap environment = own_environment();
  environment.try_emplace("PATH", default_path);
  environment["HOME"] = "/root";
  return environment;
}

Result<Settings> read_settings(StringMap environment) {
  const auto text = [&](std::string_view name, std::string_view otherwise) {
    const auto found = environment.find(name);
    return found != environment.end() ? found->second : std::string(otherwise);
  };
  const auto path = [&](std::string_view name, std::string_view otherwise) {
    return absolute_path(name, text(name, otherwise));
  };
  Settings settings;
  settings.state_directory = TRY(path(agent_env::root_dir, "/etc/skyhook"));
  settings.log_directory = TRY(path(agent_env::log_dir, "/var/log/skyhook"));
  settings.data_directory = TRY(path("SKYHOOK_DATA_DIR", "/skyhook-package"));
  settings.resource_id = text(agent_env::resource_id, "");
  settings.ordered_at_boot = text(agent_env::ordered_at_boot, "");
  settings.copy_resolv = lower_case(text(agent_env::copy_resolv, "false")) == "true";
  settings.ignore_script_flags = lower_case(text("OVERLAY_ALWAYS_RUN_STEP", "false")) == "true";
  settings.write_logs = lower_case(text("SKYHOOK_AGENT_WRITE_LOGS", "true")) == "true";
  settings.environment = std::move(environment);
  settings.environment.try_emplace("PATH", default_path);
  return settings;
}

std::string describe(const Settings& settings) {
  return fmt::format(
      "SKYHOOK_ROOT_DIR: {}\nSKYHOOK_LOG_DIR: {}\nSKYHOOK_DATA_DIR: {}\nSKYHOOK_RESOURCE_ID: {}\n"
      "COPY_RESOLV: {}\nOVERLAY_ALWAYS_RUN_STEP: {}\nSKYHOOK_AGENT_WRITE_LOGS: {}",
      settings.state_directory.string(), settings.log_directory.string(), settings.data_directory.string(),
      settings.resource_id, settings.copy_resolv, settings.ignore_script_flags, settings.write_logs);
}

Result<Path> absolute_path(std::string_view what, std::string_view text) {
  if (!text.starts_with('/')) return invalid(R"({} must be an absolute path, not "{}")", what, text);
  const Path path = Path(text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace refit::agent
