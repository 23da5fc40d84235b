#include <getopt.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <thread>

#include "run.hpp"

namespace refit::simulation {
namespace {

using Seed = std::uint64_t;

// With this many seeds, a fault that never fired is a fault of the simulation's.
constexpr Seed seeds_to_fire_everything = 1000;
constexpr std::size_t seeds_named = 8;

struct Options {
  Seed seeds = 1000;
  Seed first_seed = 1;
  Seed jobs = std::max(1U, std::thread::hardware_concurrency());
  bool trace = false;
};

std::optional<Options> parse_options(int count, char** arguments) {
  static constexpr std::array<option, 5> known{{{"seeds", required_argument, nullptr, 's'},
                                                {"first-seed", required_argument, nullptr, 'f'},
                                                {"jobs", required_argument, nullptr, 'j'},
                                                {"trace", no_argument, nullptr, 't'}}};
  Options options;
  for (int letter = 0; (letter = getopt_long(count, arguments, "", known.data(), nullptr)) != -1;) {
    if (letter == '?') return std::nullopt;
    if (letter == 't') {
      options.trace = true;
      continue;
    }
    Seed& number = letter == 's' ? options.seeds : letter == 'f' ? options.first_seed : options.jobs;
    const std::string_view text = optarg;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end()) return std::nullopt;
  }
  if (optind < count || options.seeds == 0 || options.jobs == 0 || options.seeds > ~options.first_seed)
    return std::nullopt;
  options.jobs = options.trace ? 1 : std::min(options.jobs, options.seeds);
  return options;
}

class Totals {
 public:
  // One line of a worker's.
  void add(JsonView report) {
    ++seeds_;
    simulated_ += Duration(report["simulated"].integer());
    for (const auto& [name, amount] : report["counters"].members()) {
      auto& counter = counters_[std::string(name)];
      counter.times += amount.integer();
      counter.seeds += amount.integer() > 0 ? 1 : 0;
    }
    for (const auto& rule : report["broken"].strings()) failures_[rule].push_back(report["seed"].integer());
    failed_ += report["broken"].array().empty() ? 0 : 1;
  }

  // Returns whether all is well.
  [[nodiscard]] bool print(std::chrono::duration<double> took) const {
    bool all_fired = true;
    fmt::print("\n{:46} {:>10} {:>9}\n", "", "times", "in seeds");
    for (const auto& [name, counter] : counters_) {
      const bool missing = counter.times == 0 && seeds_ >= seeds_to_fire_everything;
      all_fired = all_fired && !missing;
      fmt::print("{:46} {:10} {:9}{}\n", name, counter.times, counter.seeds,
                 missing ? "  NEVER HAPPENED" : "");
    }
    for (auto [rule, seeds] : failures_) {
      std::ranges::sort(seeds);
      fmt::print("\n{}\n  {} seeds:", rule, seeds.size());
      seeds.resize(std::min(seeds.size(), seeds_named));
      for (const Seed seed : seeds) fmt::print(" {}", seed);
      fmt::print("\n  replay: simulate --seeds 1 --first-seed {} --trace\n", seeds.front());
    }
    fmt::print("\n{} seeds, {} failed; {} simulated in {:.1f} s; {:.1f} seeds a second\n", seeds_, failed_,
               format_duration(simulated_), took.count(), static_cast<double>(seeds_) / took.count());
    return all_fired && failed_ == 0;
  }

  [[nodiscard]] std::optional<Seed> first_failure() const {
    std::optional<Seed> first;
    for (const auto& [rule, seeds] : failures_)
      first = std::min(first.value_or(~Seed()), std::ranges::min(seeds));
    return first;
  }

 private:
  struct Counter {
    std::int64_t times = 0;
    std::int64_t seeds = 0;
  };

  Seed seeds_ = 0;
  Seed failed_ = 0;
  Duration simulated_{};
  std::map<std::string, Counter> counters_;
  std::map<std::string, std::vector<Seed>> failures_;
};

json::object report_on(Seed seed, const Outcome& outcome) {
  json::object report{{"seed", seed}, {"simulated", outcome.simulated.count()}};
  for (const auto& [name, amount] : outcome.counters) object_at(report, {"counters"})[name] = amount;
  for (const auto& [promise, rule, detail] : outcome.violations) {
    fmt::print("seed {} breaks promise {}: {}: {}\n", seed, promise, rule, detail);
    sim::array_at(report, "broken").emplace_back(fmt::format("promise {}: {}", promise, rule));
  }
  return report;
}

// In a process of its own, so that an engine that aborts costs one seed and names it.
pid_t start_seed(Seed seed, bool tracing, int reports) {
  std::fflush(stdout);
  const pid_t child = fork();
  invariant(child >= 0, "cannot start a process");
  if (child > 0) return child;
  if (tracing) setlinebuf(stdout);
  const std::string line = to_text(report_on(seed, run_seed(seed, tracing)));
  invariant(write(reports, line.data(), line.size()) == std::ssize(line), "cannot report on a seed");
  std::exit(0);
}

void run_seeds(const Options& options, Totals& totals) {
  struct Running {
    Seed seed;
    int reports;
  };
  std::map<pid_t, Running> running;
  for (Seed next = 0; next < options.seeds || !running.empty();) {
    if (next < options.seeds && running.size() < options.jobs) {
      const Running job{options.first_seed + next++, memfd_create("report", 0)};
      running.emplace(start_seed(job.seed, options.trace, job.reports), job);
      continue;
    }
    int status = 0;
    const auto [seed, reports] = running.extract(wait(&status)).mapped();
    std::string line(lseek(reports, 0, SEEK_END), '\0');
    if (status == 0 && pread(reports, line.data(), line.size(), 0) == std::ssize(line)) {
      totals.add(parse_json(line).value());
    } else {
      totals.add(json::value(
          report_on(seed, {.violations = {{8, "the process crashed", fmt::format("status {}", status)}}})));
    }
    close(reports);
  }
}

int simulate(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  Totals totals;
  run_seeds(options, totals);
  const auto took = std::chrono::steady_clock::now() - start;
  if (const auto seed = totals.first_failure(); seed && !options.trace) {
    fmt::print("\nThe trace of seed {}:\n", *seed);
    Totals replayed;
    run_seeds({.seeds = 1, .first_seed = *seed, .jobs = 1, .trace = true}, replayed);
    if (!replayed.first_failure())
      fmt::print("The seed passed when replayed, so runs are not deterministic.\n");
  }
  return totals.print(took) ? 0 : 1;
}

}  // namespace
}  // namespace refit::simulation

int main(int count, char** arguments) {
  if (const auto options = refit::simulation::parse_options(count, arguments))
    return refit::simulation::simulate(*options);
  fmt::print(stderr,
             "usage: simulate [--seeds N] [--first-seed K] [--jobs J] [--trace]\nN and J are at least 1.\n");
  return 2;
}
