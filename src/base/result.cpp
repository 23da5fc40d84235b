#include "base/result.hpp"

#include <cstdio>
#include <cstdlib>

namespace refit {

void invariant(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "refit has a bug: expected that {}\n", what);
  std::abort();
}

}  // namespace refit
