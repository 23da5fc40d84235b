#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace refit::model {

struct Sample {
  std::vector<std::pair<std::string, std::string>> labels;
  std::int64_t value = 0;
};

struct Gauge {
  std::string name;
  std::string help;
  std::vector<Sample> samples;
};

struct Histogram {
  std::string name;
  std::string help;
  std::vector<std::pair<double, std::uint64_t>> buckets;  // Upper bound and cumulative count, without +Inf.
  std::uint64_t count = 0;
  double sum = 0;

  void observe(double value) {
    for (auto& [bound, below] : buckets) below += value <= bound ? 1 : 0;
    ++count;
    sum += value;
  }
};

// One consistent snapshot.
struct Metrics {
  std::vector<Gauge> gauges;
  std::vector<Histogram> histograms;
};

}  // namespace refit::model
