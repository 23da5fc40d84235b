#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>
#include <string_view>

#include "base/time.hpp"

namespace refit::bench {

inline constexpr int gpus_a_node = 8;

// Half the jobs have one GPU, and the others a power of two. Durations are log-normal, and longer for larger
// jobs. Each mix is fitted to a public trace's mean GPUs, median and mean duration, and GPU-time a job, as
// data/cluster_summary.csv of github.com/InternLM/AcmeTrace (Shanghai AI Laboratory, CC BY 4.0) gives them.
struct JobMix {
  std::string_view name;
  int doublings;          // Up to the largest job.
  double rarer;           // How much less common each size is than the one before.
  double median_seconds;  // With one GPU.
  double sigma;
  double longer;  // The power of its GPUs by which a job is longer.
  double most_seconds;
};

inline constexpr std::array job_mixes{
    JobMix{"Kalos", 10, 0.729, 69.2, 1.839, 0.559, 625'740},
    JobMix{"Seren", 10, 0.505, 91.7, 2.167, 0.417, 1'209'604},
    JobMix{"Philly", 7, 0.233, 595.4, 2.454, 0.859, 4'240'676},
};

struct JobShape {
  int nodes = 1;  // A job has its nodes to itself.
  Duration length{};
};

// The standard fixes what its generators give, but not its distributions, so none of those is used.
class JobSource {
 public:
  JobSource(const JobMix& mix, std::uint64_t seed) : mix_(mix), generator_(seed) {}

  [[nodiscard]] JobShape next() {
    int doublings = 0;
    if (uniform() < 0.5) {
      const double tail = 1 - uniform() * (1 - std::pow(mix_.rarer, mix_.doublings));
      doublings = 1 + static_cast<int>(std::log(tail) / std::log(mix_.rarer));
    }
    const int gpus = 1 << doublings;
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    const double seconds = mix_.median_seconds * std::pow(gpus, mix_.longer) * std::exp(mix_.sigma * normal);
    return {std::max(1, gpus / gpus_a_node), std::llround(std::clamp(seconds, 1.0, mix_.most_seconds)) * 1s};
  }

 private:
  double uniform() { return std::ldexp(static_cast<double>(generator_() >> 11U), -53); }

  const JobMix& mix_;
  std::mt19937_64 generator_;
};

}  // namespace refit::bench
