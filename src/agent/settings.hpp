#pragma once

#include <string>

#include "agent/files.hpp"
#include "base/json.hpp"

namespace refit::agent {

inline constexpr const char* resolver_settings = "/etc/resolv.conf";
inline constexpr std::string_view default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// What the agent's environment asks of it.
struct Settings {
  StringMap environment;  // The whole of it, which scripts inherit.
  Path state_directory;   // On the host.
  Path log_directory;     // On the host.
  Path data_directory;    // In the container.
  std::string resource_id;
  std::string ordered_at_boot;  // The Node's boot ID when an interrupt was ordered. May be empty.
  bool copy_resolv = false;
  bool ignore_script_flags = false;
  bool write_logs = true;
};

[[nodiscard]] StringMap own_environment();
// That, as a program on the host expects it.
[[nodiscard]] StringMap host_environment();
[[nodiscard]] Result<Settings> read_settings(StringMap environment);
// A "name: value" line for each. The rest of the environment may hold secrets, and is left out.
[[nodiscard]] std::string describe(const Settings& settings);

// Normalised and without a final slash. `what` names the path in the error for a relative one.
[[nodiscard]] Result<Path> absolute_path(std::string_view what, std::string_view text);

}  // namespace refit::agent
