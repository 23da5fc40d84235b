#include "kube/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>

#include "kube/shared_call.hpp"

namespace refit::kube {
namespace {

namespace asio = boost::asio;

// Asio cannot recall a handler that is already due, so cancelling also empties the callback.
template <typename Source>
struct OneShot {
  std::move_only_function<void()> done;
  std::optional<Source> source;

  void fire() {
    if (done) std::exchange(done, nullptr)();
  }
  void cancel() {
    done = nullptr;
    source.reset();
  }
};

struct DescriptorWatch : std::enable_shared_from_this<DescriptorWatch> {
  DescriptorWatch(asio::io_context& context, int number, std::move_only_function<void(Readiness)> handler)
      : descriptor(context, number), ready(std::move(handler)) {}

  void wait(Readiness wanted) {
    using Descriptor = asio::posix::stream_descriptor;
    descriptor.async_wait(wanted == Readiness::Readable ? Descriptor::wait_read : Descriptor::wait_write,
                          [self = shared_from_this(), wanted](const boost::system::error_code&) {
                            if (self->descriptor.is_open()) self->ready(wanted);
                            if (self->descriptor.is_open()) self->wait(wanted);
                          });
  }
  void cancel() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  std::move_only_function<void(Readiness)> ready;
};

}  // namespace

Loop::Loop() : context_(std::make_unique<asio::io_context>(/*concurrency_hint=*/1)) {}

Loop::~Loop() = default;

Instant Loop::now() const { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::unique_ptr<Call> Loop::after(Duration delay, std::move_only_function<void()> done) {
  auto shot = std::make_shared<OneShot<asio::steady_timer>>(std::move(done));
  if (delay <= 0ms) {
    asio::post(*context_, [shot] { shot->fire(); });
  } else {
    // The timer counts in nanoseconds, which overflow after 292 years.
    shot->source.emplace(*context_, std::min<Duration>(delay, std::chrono::years(100)));
    shot->source->async_wait([shot](const boost::system::error_code&) { shot->fire(); });
  }
  return handle_of(std::move(shot));
}

void Loop::run(const std::function<Duration()>& pace) {
  constexpr int wakes_in_a_burst = 64;
  const auto keep_running = asio::make_work_guard(*context_);
  std::chrono::steady_clock::time_point due;
  while (context_->run_one() > 0) {
    context_->poll();
    const auto interval = pace();
    due = std::max(due + interval, std::chrono::steady_clock::now() - wakes_in_a_burst * interval);
    std::this_thread::sleep_until(due);
  }
  context_->restart();
}

void Loop::stop() { context_->stop(); }

std::unique_ptr<Call> Loop::on_stop_signal(std::move_only_function<void()> done) {
  auto shot = std::make_shared<OneShot<asio::signal_set>>(std::move(done));
  shot->source.emplace(*context_, SIGINT, SIGTERM);
  shot->source->async_wait([shot](const boost::system::error_code&, int) { shot->fire(); });
  return handle_of(std::move(shot));
}

std::unique_ptr<Call> Loop::on_ready(int descriptor, bool read, bool write,
                                     std::move_only_function<void(Readiness)> ready) {
  auto watch = std::make_shared<DescriptorWatch>(*context_, descriptor, std::move(ready));
  if (read) watch->wait(Readiness::Readable);
  if (write) watch->wait(Readiness::Writable);
  return handle_of(std::move(watch));
}

}  // namespace refit::kube
