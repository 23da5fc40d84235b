#pragma once

#include <functional>
#include <memory>

#include "kube/clock.hpp"

namespace boost::asio {
class io_context;
}

namespace refit::kube {

enum class Readiness { Readable, Writable };

// The process's one event loop. It must outlive every Call that it hands out.
class Loop final : public Clock {
 public:
  Loop();
  ~Loop() override;

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] std::unique_ptr<Call> after(Duration delay, std::move_only_function<void()> done) override;

  // Runs callbacks until stop(). It may be called again afterwards.
  //
  // To wake, with cold caches, for one small reply costs more than to handle it. So a loop that keeps being
  // woken then wakes only once in each `pace`, and takes all that has come. A short burst is not delayed.
  void run(const std::function<Duration()>& pace = [] { return 0ms; });
  void stop();

  // Calls `done` on the first SIGINT or SIGTERM. Once the handle is dropped, they end the process again.
  [[nodiscard]] std::unique_ptr<Call> on_stop_signal(std::move_only_function<void()> done);

  // Calls `ready` for as long as the descriptor can be read or written. A descriptor has one handle at a
  // time, which must be dropped before the descriptor is closed.
  [[nodiscard]] std::unique_ptr<Call> on_ready(int descriptor, bool read, bool write,
                                               std::move_only_function<void(Readiness)> ready);

  // For code that is itself written on Asio.
  [[nodiscard]] boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace refit::kube
