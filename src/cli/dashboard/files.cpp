#include "cli/dashboard/files.hpp"

#include <map>

namespace refit::cli {

std::optional<std::string_view> web_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files{
#include "web_files.inc"
  };
  const auto found = files.find(name);
  return found == files.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace refit::cli
