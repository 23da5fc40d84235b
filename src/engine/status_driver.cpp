#include "engine/status_driver.hpp"

namespace refit::engine {

bool StatusDriver::due(const std::string& name) {
  auto& state = states_[name];
  if (state.in_flight) return false;
  const auto next = std::max(state.next_write, state.backoff.retry_at());
  if (clock_.now() >= next) return true;
  state.alarm.set(clock_, next, queue_, name);
  return false;
}

void StatusDriver::write(const model::Meta& object, JsonView stored, const json::object& status,
                         std::optional<Instant> changes) {
  auto& state = states_[object.key()];
  state.alarm.set(clock_, changes, queue_, object.key());
  auto difference = make_merge_patch(stored.object(), status);
  if (difference.empty()) return;
  const json::object patch{{"metadata", json::object{{"resourceVersion", object.resource_version}}},
                           {"status", std::move(difference)}};
  state.in_flight = true;
  state.next_write = clock_.now() + interval_;
  executor_.write(kube::merge_patch(resource_.path(object.ns, object.name, "status"), patch), resource_,
                  {object.name, object.ns}, [this, &state, name = object.key()](const Result<>& outcome) {
                    state.in_flight = false;
                    state.backoff.note(outcome, clock_.now());
                    queue_.mark(name);
                  });
}

}  // namespace refit::engine
