#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace refit {

template <typename Strings>
[[nodiscard]] std::string join(const Strings& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// Keeps empty parts, so an empty text gives one part.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);

// At most `max_bytes`, never ending inside a UTF-8 character. A text that was cut ends in "...".
[[nodiscard]] std::string shorten(std::string_view text, std::size_t max_bytes);

// Valid UTF-8 that a terminal only displays: control characters, but for newline and tab, and stray bytes
// become \xNN.
[[nodiscard]] std::string printable(std::string_view text);

// Up to `most` of the names, then how many more there are.
[[nodiscard]] std::string some_of(const std::vector<std::string>& names, std::size_t most);

inline constexpr std::size_t nodes_explained = 10;
// "a: why; b: why; and 3 more", from lines that begin with their nodes.
[[nodiscard]] std::string some_lines(std::vector<std::string> lines);

}  // namespace refit
