#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "base/time.hpp"

namespace refit::kube {

// Pauses that double from 0.8 s to 30 s, each shortened by up to half so that clients drift apart.
class Backoff {
 public:
  explicit Backoff(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] Duration next() {
    ceiling_ = std::clamp<Duration>(ceiling_ * 2, 800ms, 30s);
    return between(ceiling_ / 2, ceiling_);
  }
  void reset() { ceiling_ = 0ms; }
  [[nodiscard]] bool failing() const { return ceiling_ > 0ms; }

  [[nodiscard]] Duration between(Duration low, Duration high) {
    return Duration(std::uniform_int_distribution(low.count(), high.count())(random_));
  }

 private:
  std::minstd_rand random_;
  Duration ceiling_ = 0ms;
};

}  // namespace refit::kube
