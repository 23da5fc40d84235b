#include "engine/engine.hpp"

#include "engine/manager.hpp"

namespace refit::engine {

Engine::Engine(kube::Transport& transport, kube::Clock& clock, model::Settings settings, Kinds kinds,
               Dialer dial)
    : manager_(std::make_unique<Manager>(transport, clock, std::move(settings), kinds, std::move(dial))) {
  manager_->queue.wake = [this] {
    if (!turn_) turn_ = manager_->clock.after(0ms, [this] { take_turn(); });
  };
  manager_->start();
}

Engine::~Engine() = default;

// Leases and webhooks share the loop, so it is given back after a few passes.
void Engine::take_turn() {
  int passes_left = 16;
  for (Keys* keys = nullptr; passes_left > 0 && (keys = manager_->next()) != nullptr;) {
    keys->reconcile(keys->take());
    passes_left = keys->is_slow ? 0 : passes_left - 1;
  }
  turn_.reset();
  if (passes_left == 0) manager_->queue.wake();
}

bool Engine::synced() const { return manager_->informers.synced(); }

std::int64_t Engine::load() const {
  std::int64_t sum = 0;
  for (const auto& controller : manager_->controllers) sum += controller->load();
  return sum;
}

model::Metrics Engine::metrics() const {
  model::Metrics metrics;
  for (const auto& controller : manager_->controllers) {
    if (synced()) controller->add_metrics(metrics);
  }
  return metrics;
}

}  // namespace refit::engine
