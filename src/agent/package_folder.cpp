#include "agent/package_folder.hpp"

#include <algorithm>

#include "agent/output.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace refit::agent {

ConfigReport parse_config_in(const Path& package, std::string_view text) {
  return parse_config(text, [&](const std::string& file) {
    std::error_code missing;
    return std::filesystem::is_regular_file(package / file, missing);
  });
}

Result<bool> is_part_of(const Path& package, const Path& path) {
  const Path top = TRY(resolve_links(package));
  const Path resolved = TRY(resolve_links(path));
  return std::ranges::mismatch(top, resolved).in1 == top.end();
}

Result<bool> has_root_dir(const Path& package) {
  if (!TRY(is_present(package / "root_dir"))) return false;
  if (TRY(is_part_of(package, package / "root_dir"))) return true;
  return invalid("root_dir is a link that leads out of the package; make it a directory");
}

Result<Config> load_config(const Path& package) {
  const std::string text = TRY(read_file(package / "config.json", max_config_bytes));
  ConfigReport report = parse_config_in(package, text);
  if (!report.faults.empty()) return invalid("config.json: {}", join(report.faults, "\nconfig.json: "));
  for (const std::string& warning : report.warnings) warn("config.json: " + warning);
  return std::move(report.config);
}

}  // namespace refit::agent
