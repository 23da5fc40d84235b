#pragma once

#include <functional>
#include <list>
#include <vector>

#include "job_mix.hpp"
#include "sim/virtual_clock.hpp"

namespace refit::bench {

// Keeps nine tenths of a fleet asked for. It starts a job in the very instant in which nodes come free, on
// random ones, and lets small jobs pass large ones that do not fit.
class GangScheduler {
 public:
  enum class Access : std::uint8_t { Open, Discouraged, Closed };
  struct Job {
    std::int64_t number = 0;
    JobShape shape;
    std::vector<std::size_t> nodes;
    Instant ends;
    std::unique_ptr<kube::Call> timer;
  };

  GangScheduler(sim::VirtualClock& clock, const JobMix& mix, std::uint64_t seed, std::size_t nodes);

  // Hears of each node on which a job starts or stops.
  std::function<void(std::size_t node)> on_change = [](std::size_t) {};

  void schedule();
  void set_access(std::size_t node, Access access);
  // It goes to the head of the queue, with the time that it had left.
  void restart(const Job& job);
  [[nodiscard]] const Job* job_on(std::size_t node) const { return job_on_[node]; }

 private:
  void stop(const Job& job);

  sim::VirtualClock& clock_;
  const JobMix& mix_;
  Dice shapes_;  // Apart, so that every order of work meets the same jobs.
  Dice places_;
  std::vector<Access> access_;
  std::vector<const Job*> job_on_;
  std::list<JobShape> queue_;
  std::list<Job> running_;
  std::size_t asked_for_ = 0;
  std::int64_t started_ = 0;
};

}  // namespace refit::bench
