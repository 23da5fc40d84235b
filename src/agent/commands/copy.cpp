#include "agent/commands/copy.hpp"

#include <filesystem>

#include "agent/files.hpp"
#include "agent/invocation.hpp"
#include "base/host_command.hpp"

namespace refit::agent {

Result<> copy_programs(std::span<const std::string_view> arguments) {
  if (arguments.empty() || arguments.size() > 2) return invalid("{}", usage);
  const auto copy = [&](const Path& source, std::string_view name) -> Result<> {
    std::error_code error;
    std::filesystem::copy_file(source, Path(arguments[0]) / name,
                               std::filesystem::copy_options::overwrite_existing, error);
    if (!error) return {};
    return invalid("cannot copy {}: {}", source.string(), error.message());
  };
  if (arguments.size() == 1) return copy("/proc/self/exe", host::agent_copy);
  for (const char* name : host::binary_names)
    TRY(about("binaries.image and binaries.path", copy(Path(arguments[1]) / name, name)));
  return {};
}

}  // namespace refit::agent
