#include "sim/virtual_clock.hpp"

namespace refit::sim {

class VirtualClock::Timer : public kube::Call {
 public:
  Timer(std::weak_ptr<Agenda> agenda, Slot slot) : agenda_(std::move(agenda)), slot_(slot) {}
  ~Timer() override {
    // The callback may own other timers, so it must be out of the map before it is destroyed.
    if (const auto agenda = agenda_.lock()) agenda->extract(slot_);
  }

 private:
  std::weak_ptr<Agenda> agenda_;
  Slot slot_;
};

VirtualClock::Slot VirtualClock::add(Duration delay, Callback done) {
  const Slot slot(elapsed_ + std::max(delay, Duration::zero()), sequence_++);
  agenda_->emplace(slot, std::move(done));
  return slot;
}

std::unique_ptr<kube::Call> VirtualClock::after(Duration delay, Callback done) {
  return std::make_unique<Timer>(agenda_, add(delay, std::move(done)));
}

bool VirtualClock::step(Duration limit) {
  if (agenda_->empty() || agenda_->begin()->first.first > limit) {
    elapsed_ = std::max(elapsed_, limit);
    return false;
  }
  auto next = agenda_->extract(agenda_->begin());
  elapsed_ = next.key().first;
  next.mapped()();
  return true;
}

void VirtualClock::run_until(Duration limit) {
  while (step(limit)) {
  }
}

}  // namespace refit::sim
