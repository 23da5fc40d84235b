#include "agent/script_program.hpp"

#include <sys/stat.h>

#include "agent/package_folder.hpp"

namespace refit::agent {
namespace {

Result<std::string> resolve_argument(std::string_view argument, const StringMap& environment) {
  constexpr std::string_view prefix = "env:";
  if (!argument.starts_with(prefix)) return std::string(argument);
  const std::string_view name = argument.substr(prefix.size());
  const auto variable = environment.find(name);
  if (variable == environment.end()) return invalid("{} is not set; add it to the package's env", name);
  return variable->second;
}

// Many published packages ship their scripts without the permission.
Result<> make_executable(const Path& package, const Path& file) {
  if (!TRY(is_part_of(package, file))) return {};
  constexpr mode_t for_all = S_IXUSR | S_IXGRP | S_IXOTH;
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return cannot("find", file);
  if ((status.st_mode & for_all) != for_all && chmod(file.c_str(), status.st_mode | for_all) != 0) {
    return cannot("set the mode of", file);
  }
  return {};
}

}  // namespace

Result<> require_exec_mount(const Path& file) {
  if (!is_mounted_noexec(file)) return {};
  return invalid(
      "{} is on a file system that is mounted noexec; mount it with exec, or set the operator's "
      "COPY_DIR_ROOT to a folder on another",
      file.string());
}

Result<Program> program_for(const Script& script, const Host& host, const StringMap& environment,
                            const std::optional<Upgrade>& upgrade) {
  const Path package =
      script.on_host ? host.copy_directory : host.root_mount / host.copy_directory.relative_path();
  Program program{.arguments = {(package / script.file()).string()},
                  .environment = environment,
                  .working_directory = package,
                  .root = script.on_host ? nullptr : &host.container_root};
  for (const std::string& argument : script.arguments) {
    program.arguments.push_back(TRY(resolve_argument(argument, environment)));
  }
  for (const auto& [name, value] : script.environment) program.environment[name] = value;
  if (upgrade) {
    program.environment["PREVIOUS_VERSION"] = upgrade->previous_version;
    program.environment["CURRENT_VERSION"] = upgrade->current_version;
    if (script.takes_versions) {
      program.arguments.insert(program.arguments.end(),
                               {upgrade->previous_version, upgrade->current_version});
    }
  }
  program.environment["SKYHOOK_DIR"] = package.string();
  program.environment["STEP_ROOT"] = (package / "skyhook_dir").string();
  const Path file = host.copy_directory / script.file();
  TRY(require_exec_mount(file));
  TRY(make_executable(host.copy_directory, file));
  return program;
}

}  // namespace refit::agent
