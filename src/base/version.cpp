#include "base/version.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace refit {
namespace {

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) { return std::isdigit(c) != 0; });
}

bool is_version_number(std::string_view text) { return all_digits(text) && (text == "0" || text[0] != '0'); }

bool is_version_word(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; });
}

// Cuts `text` at the first `separator` and returns what followed it.
std::optional<std::string_view> cut_suffix(std::string_view& text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const auto suffix = text.substr(at + 1);
  text = text.substr(0, at);
  return suffix;
}

std::strong_ordering compare_identifier(const std::string& left, const std::string& right) {
  const bool numeric = all_digits(left);
  if (numeric != all_digits(right))
    return numeric ? std::strong_ordering::less : std::strong_ordering::greater;
  if (numeric && left.size() != right.size()) return left.size() <=> right.size();
  return left <=> right;
}

std::strong_ordering compare_identifiers(const std::vector<std::string>& left,
                                         const std::vector<std::string>& right) {
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                                compare_identifier);
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const auto build = cut_suffix(text, '+');
  const auto prerelease = cut_suffix(text, '-');
  const auto numbers = split(text, '.');
  if (numbers.size() > 3 || !std::ranges::all_of(numbers, is_version_number)) return std::nullopt;
  if ((build || prerelease) && numbers.size() < 3) return std::nullopt;
  if (build && !std::ranges::all_of(split(*build, '.'), is_version_word)) return std::nullopt;

  Version version;
  for (const auto number : numbers) version.numbers_.emplace_back(number);
  version.numbers_.resize(3, "0");
  if (!prerelease) return version;
  for (const auto word : split(*prerelease, '.')) {
    if (!is_version_word(word) || (all_digits(word) && !is_version_number(word))) return std::nullopt;
    version.prerelease_.emplace_back(word);
  }
  return version;
}

std::array<std::int64_t, 3> Version::numbers() const {
  const auto number = [&](std::size_t index) {
    return std::strtoll(numbers_.at(index).c_str(), nullptr, 10);
  };
  return {number(0), number(1), number(2)};
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  if (const auto order = compare_identifiers(numbers_, other.numbers_); std::is_neq(order)) return order;
  if (prerelease_.empty() || other.prerelease_.empty())
    return prerelease_.empty() <=> other.prerelease_.empty();
  return compare_identifiers(prerelease_, other.prerelease_);
}

bool version_less(std::string_view left, std::string_view right) {
  const auto lower = Version::parse(left);
  const auto higher = Version::parse(right);
  return lower && higher && *lower < *higher;
}

}  // namespace refit
