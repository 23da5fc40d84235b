#include "gang_scheduler.hpp"

namespace refit::bench {

GangScheduler::GangScheduler(sim::VirtualClock& clock, const JobMix& mix, std::uint64_t seed,
                             std::size_t nodes)
    : clock_(clock), mix_(mix), shapes_(seed), places_(~seed), access_(nodes), job_on_(nodes) {}

void GangScheduler::schedule() {
  while (asked_for_ * 10 < job_on_.size() * 9)
    asked_for_ += queue_.emplace_back(mix_.next(shapes_, mix_.longest)).nodes;
  std::array<std::vector<std::size_t>, 2> free;  // The open ones, and the discouraged.
  for (std::size_t node = 0; node < job_on_.size(); ++node) {
    if (job_on_[node] == nullptr && access_[node] != Access::Closed)
      free.at(std::to_underlying(access_[node])).push_back(node);
  }
  std::erase_if(queue_, [&](const JobShape& shape) {
    if (shape.nodes > std::ssize(free[0]) + std::ssize(free[1])) return false;
    auto& job = running_.emplace_back(Job{++started_, shape, {}, clock_.now() + shape.length});
    while (std::ssize(job.nodes) < shape.nodes) {
      auto& from = free[0].empty() ? free[1] : free[0];
      std::swap(from[places_.between(0, static_cast<int>(from.size()) - 1)], from.back());
      job_on_[job.nodes.emplace_back(from.back())] = &job;
      from.pop_back();
      on_change(job.nodes.back());
    }
    job.timer = clock_.after(shape.length, [this, &job] {
      asked_for_ -= job.nodes.size();
      stop(job);
    });
    return true;
  });
}

void GangScheduler::set_access(std::size_t node, Access access) {
  if (std::exchange(access_[node], access) == Access::Closed && access != Access::Closed)
    clock_.schedule(0ms, [this] { schedule(); });
}

void GangScheduler::restart(const Job& job) {
  queue_.push_front({job.shape.nodes, job.ends - clock_.now()});
  stop(job);
}

void GangScheduler::stop(const Job& job) {
  for (const auto node : job.nodes) {
    job_on_[node] = nullptr;
    on_change(node);
  }
  running_.remove_if([&](const Job& each) { return &each == &job; });
  schedule();
}

}  // namespace refit::bench
