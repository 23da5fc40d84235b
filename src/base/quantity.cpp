#include "base/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>

#include "base/text.hpp"

namespace refit {
namespace {

using Nanos = Quantity::Nanos;

constexpr std::int64_t most_units = std::numeric_limits<std::int64_t>::max();
constexpr Nanos most_nanos = Nanos{most_units} * 1'000'000'000;
// Times 2^60 this still fits in 127 bits.
constexpr Nanos most_digits = Nanos{most_units} * 10;

struct Scale {
  int tens = 0;
  int twos = 0;
};

std::optional<Scale> scale_of(std::string_view suffix) {
  static constexpr std::array<std::string_view, 10> decimal{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  static constexpr std::array<std::string_view, 6> binary{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  if (const auto* found = std::ranges::find(decimal, suffix); found != decimal.end()) {
    return Scale{.tens = 3 * static_cast<int>(found - decimal.begin()) - 9};
  }
  if (const auto* found = std::ranges::find(binary, suffix); found != binary.end()) {
    return Scale{.twos = 10 * static_cast<int>(found - binary.begin()) + 10};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(1);
  if (suffix.starts_with('+') && !suffix.starts_with("+-")) suffix.remove_prefix(1);
  std::int16_t exponent = 0;
  const auto [end, error] = std::from_chars(suffix.begin(), suffix.end(), exponent);
  if (error != std::errc{} || end != suffix.end()) return std::nullopt;
  return Scale{.tens = exponent};
}

std::int64_t divide_up(Nanos nanos, Nanos divisor) {
  const Nanos quotient = nanos / divisor + (nanos % divisor > 0 ? 1 : 0);
  return static_cast<std::int64_t>(std::clamp<Nanos>(quotient, -most_units, most_units));
}

}  // namespace

std::int64_t Quantity::millis() const { return divide_up(nanos, 1'000'000); }

std::int64_t Quantity::units() const { return divide_up(nanos, 1'000'000'000); }

Result<Quantity> parse_quantity(std::string_view text) {
  auto rest = text;
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  const auto number = rest.substr(0, rest.find_first_not_of("0123456789."));
  auto scale = scale_of(rest.substr(number.size()));
  if (!scale || number.empty() || number == "." || std::ranges::count(number, '.') > 1) {
    return invalid("\"{}\" is not a quantity such as 500m, 2 or 1.5Gi", shorten(text, 40));
  }

  Nanos value = 0;
  bool in_fraction = false;
  bool inexact = false;
  for (const char digit : number) {
    if (digit == '.') {
      in_fraction = true;
    } else if (value < most_digits / 10) {
      value = value * 10 + (digit - '0');
      scale->tens -= in_fraction ? 1 : 0;
    } else {
      inexact = inexact || digit != '0';
      scale->tens += in_fraction ? 0 : 1;
    }
  }
  value = (value + (inexact ? 1 : 0)) << scale->twos;
  for (int tens = scale->tens + 9; tens > 0 && value != 0 && value < most_nanos; --tens) value *= 10;
  for (int tens = scale->tens + 9; tens < 0 && value > 1; ++tens) value = (value + 9) / 10;
  value = std::min(value, most_nanos);
  return Quantity{negative ? -value : value};
}

}  // namespace refit
