#include "agent/files.hpp"
#include "authoring/scaffold.hpp"
#include "cli/commands.hpp"
#include "kinds/packages/api/validation.hpp"

namespace refit::cli {

Result<> run_package_init(Context& context) {
  namespace fs = std::filesystem;
  const agent::Path folder = context.argument(0);
  std::error_code error;
  const agent::Path full = fs::absolute(folder / "", error).lexically_normal().parent_path();
  const std::string name = context.given().value("name", full.filename().string());
  if (!packages::is_package_name(name)) {
    return invalid(
        R"("{}" cannot name a package; give --name with 2 to 43 of a-z, 0-9 and -, and a letter at each end)",
        name);
  }
  if (fs::exists(folder, error) && !(fs::is_directory(folder, error) && fs::is_empty(folder, error)))
    return invalid("{} is there already; give a new or empty directory", folder.string());

  for (const auto& [path, content] : authoring::scaffold(name)) {
    if (!context.dry_run()) TRY(agent::write_file(full / path, content));
    context.say("{} {}", context.dry_run() ? "Would write" : "Wrote", (folder / path).string());
  }
  return {};
}

}  // namespace refit::cli
