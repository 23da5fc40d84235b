#pragma once

namespace refit {

// Lambdas joined into one, for std::visit.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace refit
