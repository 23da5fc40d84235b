#include "kube/server_json.hpp"

#include <boost/locale/utf.hpp>

#include <string>

namespace refit::kube {
namespace {

std::string with_stray_bytes_replaced(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string result;
  result.reserve(text.size());
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = next;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) {
      result.append(start, next);
    } else {
      result += "\uFFFD";
      next = start + 1;
    }
  }
  return result;
}

// Empties the objects and arrays at the deepest level allowed.
std::string without_deep_values(std::string text) {
  std::size_t kept = 0;
  std::size_t depth = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char c : text) {
    if (!quoted && (c == '}' || c == ']') && depth > 0) --depth;
    if (depth < max_json_depth) text[kept++] = c;
    if (!quoted && (c == '{' || c == '[')) ++depth;
    if (c == '"' && !escaped) quoted = !quoted;
    escaped = c == '\\' && !escaped;
  }
  text.resize(kept);
  return text;
}

}  // namespace

Result<json::value> parse_server_json(std::string_view text) {
  auto value = parse_json(text);
  return value ? std::move(value) : parse_json(without_deep_values(with_stray_bytes_replaced(text)));
}

}  // namespace refit::kube
