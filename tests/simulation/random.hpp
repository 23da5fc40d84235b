#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "base/time.hpp"

namespace refit::simulation {

// The standard fixes what its generators give, but not its distributions, so none of those is used.
class Random {
 public:
  explicit Random(std::uint64_t seed) : generator_(seed) {}

  int below(std::size_t limit) { return static_cast<int>(generator_() % limit); }
  int between(int least, int most) { return least + below(most - least + 1); }
  Duration between(Duration least, Duration most) { return least + 1ms * below((most - least).count() + 1); }
  bool chance(int percent) { return below(100) < percent; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace refit::simulation
