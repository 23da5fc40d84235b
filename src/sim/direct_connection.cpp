#include "sim/direct_connection.hpp"

#include "kube/watcher.hpp"
#include "sim/route.hpp"

namespace refit::sim {
namespace {

// Each way. It is the same for events and answers, which keeps them in order.
constexpr Duration direct_latency = 2ms;

// Owns what the scheduled callbacks need, so that they do nothing once it is dropped.
template <typename State>
struct Owner : kube::Call {
  explicit Owner(std::shared_ptr<State> its_state) : state(std::move(its_state)) {}

  std::shared_ptr<State> state;
};

struct DirectWatch {
  Route route;
  kube::WatchSink& sink;
  Subscription changes;
};

void show_list(const DirectWatch& watch, const Store& store) {
  watch.sink.list_begin();
  for (const Object& object : watch.route.select(store))
    object.lend([&](JsonView whole) { watch.sink.list_item(whole); });
  watch.sink.list_end(std::to_string(store.version()));
}

void show_change(VirtualClock& clock, const std::weak_ptr<DirectWatch>& weak, const Change& change) {
  const Route& route = weak.lock()->route;
  const bool is_there = route.selects(change.after);
  if (!is_there && !route.selects(change.before)) return;
  clock.schedule(
      direct_latency,
      [weak, is_there, object = is_there ? change.after : change.before.at_version(change.version)] {
        if (const auto watch = weak.lock())
          object.lend(
              [&](JsonView whole) { is_there ? watch->sink.changed(whole) : watch->sink.deleted(whole); });
      });
}

}  // namespace

std::unique_ptr<kube::Call> DirectConnection::send(kube::Request request, kube::ResponseHandler done) {
  auto handler = std::make_shared<kube::ResponseHandler>(std::move(done));
  api_.clock().schedule(direct_latency, [this, weak = std::weak_ptr(handler),
                                         request = std::move(request)]() mutable {
    api_.clock().schedule(
        direct_latency, [weak, response = api_.serve(std::move(request), client_, Detail::Brief)]() mutable {
          if (const auto waiting = weak.lock()) (*waiting)(std::move(response));
        });
  });
  return std::make_unique<Owner<kube::ResponseHandler>>(std::move(handler));
}

std::unique_ptr<kube::Call> DirectConnection::stream(
    kube::Request request, std::move_only_function<void(std::string_view)> /*on_data*/,
    kube::ResponseHandler done) {
  return send(std::move(request), std::move(done));
}

std::unique_ptr<kube::Call> DirectConnection::watch_directly(const kube::Query& query,
                                                             kube::WatchSink& sink) {
  auto route = parse_route(api_.store(), query.path("watch=true"));
  if (!route) return nullptr;  // The usual watch knows what to make of a kind that is not there.
  auto watch = std::make_shared<DirectWatch>(DirectWatch{std::move(*route), sink});
  api_.clock().schedule(direct_latency, [&api = api_, weak = std::weak_ptr(watch)] {
    const auto begun = weak.lock();
    if (!begun) return;
    begun->changes = api.store().observe(begun->route.kind->resource(),
                                         std::bind_front(show_change, std::ref(api.clock()), weak));
    show_list(*begun, api.store());
  });
  return std::make_unique<Owner<DirectWatch>>(std::move(watch));
}

}  // namespace refit::sim
