#pragma once

#include <span>
#include <string_view>

namespace refit {

struct ZoneFile {
  std::string_view name;
  std::string_view content;
};

// Those of the system that the plugin was built with.
[[nodiscard]] std::span<const ZoneFile> built_in_zones();

}  // namespace refit
