#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace refit {

// A semantic version with an optional leading "v". "1" and "1.2" stand for 1.0.0 and 1.2.0.
class Version {
 public:
  [[nodiscard]] static std::optional<Version> parse(std::string_view text);

  // Major, minor and patch. One that is too large reads as the largest.
  [[nodiscard]] std::array<std::int64_t, 3> numbers() const;
  [[nodiscard]] bool is_prerelease() const { return !prerelease_.empty(); }

  // SemVer precedence, so different spellings can be equivalent.
  [[nodiscard]] std::weak_ordering operator<=>(const Version& other) const;
  [[nodiscard]] bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  // Digits are kept as text, because SemVer sets no limit to their number.
  std::vector<std::string> numbers_;
  std::vector<std::string> prerelease_;
};

// False if either is not a version.
[[nodiscard]] bool version_less(std::string_view left, std::string_view right);

}  // namespace refit
