#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"

namespace refit::cli {

enum class Format { Table, Wide, Json, Yaml, Csv };

[[nodiscard]] Result<Format> parse_format(std::string_view text, bool allows_csv = false);

using Row = std::vector<std::string>;

// The header, a row of dashes, then the rows. Each cell stays on its line, whatever it holds. Cells
// past the last heading are left out.
[[nodiscard]] std::string render_table(const Row& header, const std::vector<Row>& rows);

// Printable, and with an apostrophe before a cell that a spreadsheet would take for a formula or a number.
[[nodiscard]] std::string render_csv_row(const Row& row);

// Lines of at most `width` bytes, broken at spaces. The first begins with `lead`, and the rest are indented
// as far, so that no line of a step's output can pass for one of the command's own.
[[nodiscard]] std::string render_paragraph(std::string_view lead, std::string_view text,
                                           std::size_t width = 100);

// "1 node", "2 nodes".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
// "Sat 2027-01-09 22:00 UTC".
[[nodiscard]] std::string render_minute(Instant time);

// Indented by two spaces, and ending in a newline.
[[nodiscard]] std::string render_json(const json::value& value);

}  // namespace refit::cli
