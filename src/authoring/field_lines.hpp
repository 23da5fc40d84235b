#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace refit::authoring {

// The line on which each field of a JSON text begins.
class FieldLines {
 public:
  explicit FieldLines(std::string_view text);

  // For a finding that starts with a field, such as "modes.apply[0].path: ...". A missing field has its
  // parent's line, and in a text that is no JSON every finding has the line where reading stopped.
  [[nodiscard]] std::size_t line_of(std::string_view finding) const;

 private:
  std::map<std::string, std::size_t, std::less<>> lines_;
  std::size_t fallback_ = 1;
};

}  // namespace refit::authoring
