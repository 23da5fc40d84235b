#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "base/result.hpp"

namespace refit {

// An amount of a Kubernetes resource, exact to a billionth of its unit.
struct Quantity {
  __extension__ using Nanos = __int128;
  Nanos nanos = 0;

  // Both round up, and stop at the ends of the type.
  [[nodiscard]] std::int64_t millis() const;
  [[nodiscard]] std::int64_t units() const;

  auto operator<=>(const Quantity&) const = default;
};

// "100m", "1.5Gi", "1e3". Like the API server, it rounds away from zero and caps at 2^63 - 1 units.
[[nodiscard]] Result<Quantity> parse_quantity(std::string_view text);

}  // namespace refit
