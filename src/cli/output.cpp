#include "cli/output.hpp"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"

namespace refit::cli {
namespace {

std::string table_cell(std::string_view text) {
  std::string cell = printable(text);
  std::ranges::replace_if(cell, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
  // A script that splits rows at spaces would otherwise read the next column in its place.
  return cell.empty() ? "-" : cell;
}

void append_json(std::string& text, JsonView value, std::size_t depth) {
  if (value.object().empty() && value.array().empty()) {
    text += to_text(value.value());
    return;
  }
  const bool is_object = value.value().is_object();
  std::string_view separator = is_object ? "{" : "[";
  const auto begin_line = [&] {
    text.append(std::exchange(separator, ",")).append("\n").append(2 * (depth + 1), ' ');
  };
  for (const auto& [key, member] : value.members()) {
    begin_line();
    text += to_text(json::string(key)) + ": ";
    append_json(text, member, depth + 1);
  }
  for (const JsonView item : value.array()) {
    begin_line();
    append_json(text, item, depth + 1);
  }
  text.append("\n").append(2 * depth, ' ').append(is_object ? "}" : "]");
}

}  // namespace

Result<Format> parse_format(std::string_view text, bool allows_csv) {
  const std::string name = lower_case(text);
  if (name == "table") return Format::Table;
  if (name == "wide") return Format::Wide;
  if (name == "json") return Format::Json;
  if (name == "yaml") return Format::Yaml;
  if (name == "csv" && allows_csv) return Format::Csv;
  return invalid(R"(invalid output format "{}": use table, wide, {}json or yaml)", text,
                 allows_csv ? "csv, " : "");
}

std::string render_csv_row(const Row& row) {
  // Version 1.10 would become 1.1, and 1.2.3 a date. After any separator that a locale has, a cell may begin.
  static const RE2 number(R"([-+.,:/\d\s]*\d[-+.,:/\d\s]*([eE][-+]?\d+)?%?)");
  static const RE2 formula(R"((^|[;\t\n])([\s"]*[-=+@\x{FF0D}\x{FF1D}\x{FF0B}\x{FF20}]))");
  Row cells;
  for (const std::string& text : row) {
    auto cell = (RE2::FullMatch(text, number) && text.front() != '-' && text.front() != '+' ? "'" : "") +
                printable(text);
    RE2::GlobalReplace(&cell, formula, R"(\1'\2)");
    cells.push_back(fmt::format(R"("{}")", join(split(cell, '"'), R"("")")));
  }
  return join(cells, ",") + "\r\n";
}

std::string render_table(const Row& header, const std::vector<Row>& rows) {
  std::vector<Row> lines{header, {}};
  for (const std::string& title : header) lines.back().emplace_back(title.size(), '-');
  lines.insert(lines.end(), rows.begin(), rows.end());

  std::vector<std::size_t> widths(header.size());
  for (Row& line : lines) {
    for (std::size_t column = 0; column < header.size(); ++column) {
      line[column] = table_cell(line[column]);
      widths[column] = std::max(widths[column], line[column].size());
    }
  }
  std::string text;
  for (const Row& line : lines) {
    for (std::size_t column = 0; column + 1 < header.size(); ++column) {
      text += fmt::format("{:<{}}  ", line[column], widths[column]);
    }
    text += line[header.size() - 1] + "\n";
  }
  return text;
}

std::string render_paragraph(std::string_view lead, std::string_view text, std::size_t width) {
  const std::string shown = printable(text);
  std::string paragraph;
  std::string line(lead);
  const auto end_line = [&] { paragraph += std::exchange(line, std::string(lead.size(), ' ')) + "\n"; };
  for (const std::string_view part : split(trim(shown), '\n')) {
    for (const std::string_view word : split(part, ' ')) {
      if (line.size() > lead.size() && line.size() + 1 + word.size() > width) end_line();
      line.append(line.size() > lead.size() ? " " : "").append(word);
    }
    end_line();
  }
  return paragraph;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string render_minute(Instant time) {
  static constexpr std::array days{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  const std::chrono::weekday day(std::chrono::floor<std::chrono::days>(time));
  const std::string text = format_time(time);
  return fmt::format("{} {} {} UTC", days.at(day.c_encoding()), text.substr(0, 10), text.substr(11, 5));
}

std::string render_json(const json::value& value) {
  std::string text;
  append_json(text, value, 0);
  // JSON lets these stand as they are, but a terminal may obey them.
  std::vector<std::pair<std::string, std::string>> escapes{{"\x7f", "\\u007f"}};
  for (int point = 0x80; point < 0xa0; ++point)
    escapes.emplace_back(std::string{'\xc2', static_cast<char>(point)}, fmt::format("\\u{:04x}", point));
  return absl::StrReplaceAll(text, escapes) + "\n";
}

}  // namespace refit::cli
