#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/mode.hpp"
#include "base/json.hpp"

namespace refit::agent {

struct Script {
  std::string name;
  std::string path;                    // Below skyhook_dir, as written.
  std::vector<std::string> arguments;  // As written: "env:NAME" is not filled in.
  std::vector<std::int64_t> success_codes;
  StringMap environment;
  bool on_host = true;
  bool always_runs = false;     // "idempotence"
  bool takes_versions = false;  // "upgrade_step"

  // The program's path from the top of the package.
  [[nodiscard]] std::string file() const;
};

// A package's config.json.
struct Config {
  std::string name;
  std::string version;
  std::vector<std::string> expected_config_files;
  std::map<Mode, std::vector<Script>> modes;

  [[nodiscard]] std::span<const Script> scripts(Mode mode) const;
};

// Each finding starts with its field, as in "modes.apply[0].path: ...".
struct ConfigReport {
  Config config;  // Fit to run only if there are no faults.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
};

inline constexpr std::size_t max_config_bytes = 1 << 20;

// Whether the package has a regular file at this path from its top.
using HasFile = std::function<bool(const std::string& path)>;

[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text);

// Does no I/O, and goes on after a fault so as to report them all.
[[nodiscard]] ConfigReport parse_config(std::string_view text, const HasFile& has_file);

// True for a text that names one entry of a directory, and so is safe to put in a path.
[[nodiscard]] bool is_file_name(const std::string& text);

}  // namespace refit::agent
