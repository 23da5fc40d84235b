#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace refit::cli {

enum class Format { Table, Wide, Json, Yaml };

[[nodiscard]] Result<Format> parse_format(std::string_view text);

using Row = std::vector<std::string>;

// The header, a row of dashes, then the rows. Each cell stays on its line, whatever it holds. Cells
// past the last heading are left out.
[[nodiscard]] std::string render_table(const Row& header, const std::vector<Row>& rows);

// Indented by two spaces, and ending in a newline.
[[nodiscard]] std::string render_json(const json::value& value);

}  // namespace refit::cli
