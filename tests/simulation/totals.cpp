#include "totals.hpp"

namespace refit::simulation {
namespace {

// With this many seeds, a fault that never fired is a fault of the simulation's.
constexpr std::int64_t seeds_to_fire_everything = 1000;
constexpr std::size_t seeds_named = 8;

void print_row(std::int64_t times, std::int64_t seeds, std::string_view name) {
  fmt::print("{:12} {:9}  {}\n", times, seeds, name);
}

}  // namespace

json::object report_on(Seed seed, const Outcome& outcome) {
  json::object report{{"seed", seed}, {"simulated", outcome.simulated.count()}};
  for (const auto& [name, amount] : outcome.faults) object_at(report, {"faults"})[name] = amount;
  for (const auto& [name, amount] : outcome.deeds) object_at(report, {"deeds"})[name] = amount;
  for (const auto& [promise, rule, detail] : outcome.violations) {
    fmt::print("seed {} breaks promise {}: {}: {}\n", seed, promise, rule, detail);
    array_at(report, "broken").emplace_back(fmt::format("promise {}: {}", promise, rule));
  }
  return report;
}

void Totals::add(JsonView report) {
  const auto add_to = [](Counters& counters, JsonView counts) {
    for (const auto& [name, amount] : counts.members()) {
      Counter& counter = counters[std::string(name)];
      counter.times += amount.integer();
      counter.seeds += amount.integer() > 0 ? 1 : 0;
    }
  };
  ++seeds_;
  simulated_ += Duration(report["simulated"].integer());
  add_to(faults_, report["faults"]);
  add_to(deeds_, report["deeds"]);
  for (const auto& rule : report["broken"].strings())
    failures_[rule].push_back(report["seed"].value().to_number<Seed>());
  failed_ += report["broken"].array().empty() ? 0 : 1;
}

bool Totals::print_table(std::string_view title, const Counters& counters) const {
  bool all_fired = true;
  fmt::print("\n{:>12} {:>9}  {}\n", "times", "in seeds", title);
  for (const auto& [name, counter] : counters) {
    const bool missing = counter.times == 0 && seeds_ >= seeds_to_fire_everything;
    all_fired = all_fired && !missing;
    print_row(counter.times, counter.seeds, missing ? name + ": NEVER HAPPENED" : name);
  }
  return all_fired;
}

void Totals::print_failures() const {
  for (auto [rule, seeds] : failures_) {
    std::ranges::sort(seeds);
    fmt::print("\n{}\n  in {} seeds:", rule, seeds.size());
    seeds.resize(std::min(seeds.size(), seeds_named));
    for (const Seed seed : seeds) fmt::print(" {}", seed);
    fmt::print("\n  replay: simulate --seeds 1 --first-seed {} --trace\n", seeds.front());
  }
}

std::int64_t Totals::percent_with(std::string_view deed) const {
  const auto found = deeds_.find(deed);
  return found != deeds_.end() ? 100 * found->second.seeds / seeds_ : 0;
}

bool Totals::print(Duration cpu_time) const {
  const bool all_faults = print_table("FAULTS", faults_);
  const bool all_deeds = print_table("WHAT THE OPERATOR DID", deeds_);
  fmt::print("\n{:>12} {:>9}  THE RUN\n", "total", "in seeds");
  print_row(failed_, seeds_, "failed seeds");
  print_row(simulated_ / 1s, seeds_, "simulated seconds");
  print_row(cpu_time / 1ms, seeds_, "CPU milliseconds");
  print_failures();
  fmt::print(
      "\n{} seeds, {} failed; {}% drain and {}% reboot a node; {} simulated; {:.1f} seeds a CPU-second\n",
      seeds_, failed_, percent_with(evictions), percent_with(reboots), format_duration(simulated_),
      static_cast<double>(seeds_) / std::chrono::duration<double>(cpu_time).count());
  return all_faults && all_deeds && failed_ == 0;
}

std::optional<Seed> Totals::first_failure() const {
  std::optional<Seed> first;
  for (const auto& [rule, seeds] : failures_)
    first = std::min(first.value_or(~Seed()), std::ranges::min(seeds));
  return first;
}

}  // namespace refit::simulation
