#include "base/text.hpp"

#include <absl/strings/ascii.h>
#include <boost/locale/utf.hpp>
#include <fmt/core.h>

#include <span>

namespace refit {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view trim(std::string_view text) {
  const auto trimmed = absl::StripAsciiWhitespace(absl::string_view(text.data(), text.size()));
  return {trimmed.data(), trimmed.size()};
}

std::string lower_case(std::string_view text) {
  return absl::AsciiStrToLower(absl::string_view(text.data(), text.size()));
}

std::string shorten(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  constexpr std::string_view ellipsis = "...";
  std::size_t end = max_bytes - std::min(max_bytes, ellipsis.size());
  while (end > 0 && boost::locale::utf::utf_traits<char>::is_trail(text[end])) --end;
  return fmt::format("{}{}", text.substr(0, end), ellipsis.substr(0, max_bytes));
}

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string result;
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = next;
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    const bool control = (point < 0x20 && point != '\n' && point != '\t') || (point >= 0x7f && point < 0xa0);
    if (control || point == utf::illegal || point == utf::incomplete) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else {
      result.append(start, next);
    }
  }
  return result;
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join(std::span(names).first(most), ", "), names.size() - most);
}

std::string some_lines(std::vector<std::string> lines) {
  if (lines.size() > nodes_explained) {
    lines[nodes_explained] = fmt::format("and {} more", lines.size() - nodes_explained);
    lines.resize(nodes_explained + 1);
  }
  return join(lines, "; ");
}

}  // namespace refit
