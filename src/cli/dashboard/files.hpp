#pragma once

#include <optional>
#include <string_view>

namespace refit::cli {

// One of the files in web/, which the plugin carries.
[[nodiscard]] std::optional<std::string_view> web_file(std::string_view name);

}  // namespace refit::cli
