#include <getopt.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <thread>

#include "base/text.hpp"
#include "run.hpp"
#include "totals.hpp"

namespace refit::simulation {
namespace {

// A new process is slow until it has its memory.
constexpr Seed most_seeds_in_a_process = 50;
// A loop without end must cost one seed, and name it. The timer's signal ends the process.
constexpr itimerval most_cpu_for_a_seed{.it_value = {.tv_sec = 60}};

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

// Seeds from `first` to before `end`, and the file that has a line on each that is done.
struct Batch {
  Seed first = 0;
  Seed end = 0;
  int reports = -1;
};

// In a process of its own, so that an engine that aborts costs one seed and names it.
pid_t start_batch(const Batch& batch, bool tracing) {
  std::fflush(stdout);
  const pid_t child = fork();
  invariant(child >= 0, "cannot start a process");
  if (child > 0) return child;
  setlinebuf(stdout);
  for (Seed seed = batch.first; seed < batch.end; ++seed) {
    setitimer(ITIMER_VIRTUAL, &most_cpu_for_a_seed, nullptr);
    const std::string line = to_text(report_on(seed, run_seed(seed, tracing))) + '\n';
    invariant(write(batch.reports, line.data(), line.size()) == std::ssize(line), "cannot report on a seed");
  }
  std::exit(0);
}

// Gives the first seed that is still to be run.
Seed collect(const Batch& batch, int status, Totals& totals) {
  std::string text(lseek(batch.reports, 0, SEEK_END), '\0');
  invariant(pread(batch.reports, text.data(), text.size(), 0) == std::ssize(text), "cannot read the reports");
  close(batch.reports);
  std::vector<json::value> reports;
  for (const auto line : split(text, '\n')) {
    if (!line.empty()) reports.push_back(parse_json(line).value());
  }
  if (status != 0) {
    // A failure on the way out, such as a leak, is laid on the last seed.
    reports.resize(std::min<std::size_t>(reports.size(), batch.end - batch.first - 1));
    reports.emplace_back(
        report_on(batch.first + reports.size(),
                  {.violations = {{8, "the process crashed", fmt::format("status {}", status)}}}));
  }
  for (const json::value& report : reports) totals.add(report);
  return batch.first + reports.size();
}

void run_seeds(const Options& options, Totals& totals) {
  std::map<pid_t, Batch> running;
  const auto start = [&](Seed first, Seed end) {
    const Batch batch{first, end, memfd_create("reports", 0)};
    running.emplace(start_batch(batch, options.trace), batch);
  };
  const Seed end = options.first_seed + options.seeds;
  for (Seed next = options.first_seed; next < end || !running.empty();) {
    if (next < end && running.size() < options.jobs) {
      const Seed size = std::clamp<Seed>((end - next) / options.jobs, 1, most_seeds_in_a_process);
      start(next, next + size);
      next += size;
      continue;
    }
    int status = 0;
    const Batch batch = running.extract(wait(&status)).mapped();
    if (const Seed rest = collect(batch, status, totals); rest < batch.end) start(rest, batch.end);
  }
}

Duration cpu_time_of_batches() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1s +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000 * 1ms;
}

int simulate(const Options& options) {
  Totals totals;
  run_seeds(options, totals);
  const Duration cpu_time = cpu_time_of_batches();
  if (const auto seed = totals.first_failure(); seed && !options.trace) {
    fmt::print("\nThe trace of seed {}:\n", *seed);
    Totals replayed;
    run_seeds({.seeds = 1, .first_seed = *seed, .jobs = 1, .trace = true}, replayed);
    if (!replayed.first_failure())
      fmt::print("The seed passed when replayed, so runs are not deterministic.\n");
  }
  return totals.print(cpu_time) ? 0 : 1;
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
