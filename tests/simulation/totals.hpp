#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scene.hpp"

namespace refit::simulation {

using Seed = std::uint64_t;

// What one process tells another of a seed. Prints the promises that it broke.
[[nodiscard]] json::object report_on(Seed seed, const Outcome& outcome);

class Totals {
 public:
  void add(JsonView report);
  // Every row is two counts and a name, so the rows of several runs can be added up. Returns whether all is
  // well.
  [[nodiscard]] bool print(Duration cpu_time) const;
  [[nodiscard]] std::optional<Seed> first_failure() const;

 private:
  struct Counter {
    std::int64_t times = 0;
    std::int64_t seeds = 0;
  };
  using Counters = std::map<std::string, Counter, std::less<>>;

  [[nodiscard]] bool print_table(std::string_view title, const Counters& counters) const;
  void print_failures() const;
  [[nodiscard]] std::int64_t percent_with(std::string_view deed) const;

  std::int64_t seeds_ = 0;
  std::int64_t failed_ = 0;
  Duration simulated_{};
  Counters faults_;
  Counters deeds_;
  std::map<std::string, std::vector<Seed>> failures_;  // By rule.
};

}  // namespace refit::simulation
