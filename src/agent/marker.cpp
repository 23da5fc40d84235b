#include "agent/marker.hpp"

#include <boost/locale/utf.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <climits>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

std::string python_escape(std::string_view character, std::uint32_t point, char quote) {
  static const RE2 visible(R"([\pL\pM\pN\pP\pS ])");
  if (point == '\\' || character.front() == quote) return fmt::format("\\{}", character);
  if (point == '\t') return "\\t";
  if (point == '\n') return "\\n";
  if (point == '\r') return "\\r";
  if (RE2::FullMatch(std::string(character), visible)) return std::string(character);
  if (point <= 0xff) return fmt::format("\\x{:02x}", point);
  return point <= 0xffff ? fmt::format("\\u{:04x}", point) : fmt::format("\\U{:08x}", point);
}

// Python's repr(). The JSON parser has made sure that `text` is UTF-8.
std::string python_string(std::string_view text) {
  const char quote = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  std::string result(1, quote);
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = next;
    const std::uint32_t point = boost::locale::utf::utf_traits<char>::decode(next, text.end());
    result += python_escape({start, next}, point, quote);
  }
  return result + quote;
}

}  // namespace

std::string flag_name(const Script& script) {
  std::vector<std::string> arguments(script.arguments.size());
  std::ranges::transform(script.arguments, arguments.begin(), python_string);
  std::vector<std::string> codes(script.success_codes.size());
  std::ranges::transform(script.success_codes, codes.begin(), [](auto code) { return std::to_string(code); });
  const std::string identity = fmt::format("[{}]_[{}]", join(arguments, ", "), join(codes, ", "));

  const std::string name = script.path + "_" + base64_encode(identity);
  const bool fits = std::ranges::all_of(split(name, '/'), [](auto part) { return part.size() <= NAME_MAX; });
  return fits ? name : script.path + "_" + sha256_hex(identity);
}

}  // namespace refit::agent
