#include "sim/connection.hpp"

#include "sim/route.hpp"

namespace refit::sim {

struct Connection::Exchange {
  std::move_only_function<void(std::string_view)> on_data;
  kube::ResponseHandler done;
  bool over = false;         // Answered or cancelled.
  Duration last_delivery{};  // Keeps what the client hears in order.
  Subscription watch;
  std::unique_ptr<kube::Call> client_deadline;
  std::unique_ptr<kube::Call> server_deadline;

  // Leaves the callbacks, as one of them may be running.
  void end() {
    over = true;
    watch.reset();
    client_deadline.reset();
    server_deadline.reset();
  }
};

class Connection::Handle : public kube::Call {
 public:
  explicit Handle(ExchangePtr exchange) : exchange_(std::move(exchange)) {}
  ~Handle() override { exchange_->end(); }

 private:
  ExchangePtr exchange_;
};

Fault Fault::refuse(int status, std::optional<Duration> retry_after) {
  static const std::map<int, std::string> reasons{
      {401, "Unauthorized"},    {403, "Forbidden"},     {404, "NotFound"},
      {409, "Conflict"},        {410, "Expired"},       {422, "Invalid"},
      {429, "TooManyRequests"}, {500, "InternalError"}, {503, "ServiceUnavailable"}};
  const auto reason = reasons.find(status);
  kube::Response response =
      Refusal{status, reason != reasons.end() ? reason->second : "", fmt::format("injected fault {}", status)}
          .response();
  response.retry_after = retry_after;
  return {.answer = std::move(response)};
}

std::unique_ptr<kube::Call> Connection::send(kube::Request request, kube::ResponseHandler done) {
  return stream(std::move(request), nullptr, std::move(done));
}

std::unique_ptr<kube::Call> Connection::stream(kube::Request request,
                                               std::move_only_function<void(std::string_view)> on_data,
                                               kube::ResponseHandler done) {
  auto exchange = std::make_shared<Exchange>();
  exchange->on_data = std::move(on_data);
  exchange->done = std::move(done);
  if (request.timeout > Duration::zero()) {
    exchange->client_deadline = api_.clock().after(request.timeout, [this, exchange] {
      finish(*exchange, fail(ErrorKind::Unavailable, "the request timed out"));
    });
  }
  Fault fault = faults_ && !dead_ ? faults_(request) : Fault();
  const Duration delay = latency_ + fault.delay;
  api_.clock().schedule(delay,
                        [this, exchange, request = std::move(request), fault = std::move(fault)]() mutable {
                          arrive(exchange, std::move(request), std::move(fault));
                        });
  return std::make_unique<Handle>(std::move(exchange));
}

void Connection::arrive(const ExchangePtr& exchange, kube::Request request, Fault fault) {
  if (dead_) return;
  const auto lost = fail(ErrorKind::Unavailable, "the connection was reset");
  if (fault.lose_request) return reply(exchange, lost);

  if (exchange->on_data && !fault.answer && !fault.lose_reply) {
    if (const auto route = parse_route(api_.store(), request.path); route && route->is_watch()) {
      api_.log({api_.clock().now(), client_, std::move(request), 200});
      return start_watch(exchange, *route);
    }
  }

  kube::Response response = fault.answer ? std::move(*fault.answer) : api_.serve(request, client_);
  if (request.method != kube::Method::Get && ++writes_ == last_write_) kill();
  api_.log({api_.clock().now(), client_, std::move(request), response.status});
  reply(exchange, fault.lose_reply ? Result<kube::Response>(lost) : std::move(response));
}

Duration Connection::delivery_delay(Exchange& exchange, Duration lag) const {
  const Duration now = api_.clock().elapsed();
  exchange.last_delivery = std::max(exchange.last_delivery, now + latency_ + lag);
  return exchange.last_delivery - now;
}

void Connection::reply(const ExchangePtr& exchange, Result<kube::Response> answer) {
  api_.clock().schedule(
      delivery_delay(*exchange, {}),
      [this, exchange, answer = std::move(answer)]() mutable { finish(*exchange, std::move(answer)); });
}

void Connection::finish(Exchange& exchange, Result<kube::Response> answer) const {
  if (exchange.over || dead_) return;
  if (exchange.on_data && answer && answer->ok() && !answer->body.empty()) {
    exchange.on_data(std::exchange(answer->body, {}));
    if (exchange.over) return;
  }
  exchange.end();
  std::exchange(exchange.done, nullptr)(std::move(answer));
}

void Connection::start_watch(const ExchangePtr& exchange, const Route& route) {
  if (exchange->over) return;
  Store& store = api_.store();
  if (const std::uint64_t version = route.number("resourceVersion"); version == 0) {
    for (const Object& object : route.select(store)) send_event(exchange, "ADDED", object);
  } else if (const auto missed = store.changes_since(*route.kind, version)) {
    for (const Change& change : *missed) report(exchange, route, change);
  } else {
    return end_watch(exchange, expired(fmt::format("too old resource version: {}", version)).error());
  }

  // The exchange owns these callbacks and they own it, until the handle or the end of the watch parts them.
  exchange->watch = store.observe(route.kind->resource(), [this, exchange, route](const Change& change) {
    report(exchange, route, change);
  });
  const std::uint64_t seconds = route.number("timeoutSeconds");
  exchange->server_deadline =
      api_.clock().after(seconds > 0 ? Duration(seconds * 1000) : 30min, [this, exchange, route] {
        if (route.parameter("allowWatchBookmarks") == "true") {
          const Object bookmark(
              json::object{{"kind", route.kind->name}, {"apiVersion", route.kind->api_version()}});
          send_event(exchange, "BOOKMARK", bookmark.at_version(api_.store().version()));
        }
        end_watch(exchange, std::nullopt);
      });
  std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
  watches_.push_back(exchange);
}

void Connection::report(const ExchangePtr& exchange, const Route& route, const Change& change) {
  const bool was_selected = route.selects(change.before);
  const bool is_selected = route.selects(change.after);
  if (dead_ || (!was_selected && !is_selected)) return;
  const Duration lag = watch_lag_ ? watch_lag_(change) : Duration();
  if (is_selected) return send_event(exchange, was_selected ? "MODIFIED" : "ADDED", change.after, lag);

  // The last state that the watch selected, under the version that took it away.
  send_event(exchange, "DELETED", change.before.at_version(change.version), lag);
}

void Connection::send_event(const ExchangePtr& exchange, std::string_view type, Object object, Duration lag) {
  api_.clock().schedule(delivery_delay(*exchange, lag), [this, exchange, type, object = std::move(object)] {
    if (exchange->over || dead_) return;
    exchange->on_data(
        object.text_within(std::string(R"({"type":")").append(type).append(R"(","object":)"), "}\n"));
  });
}

void Connection::end_watch(const ExchangePtr& exchange, const std::optional<Refusal>& error) {
  if (error) send_event(exchange, "ERROR", Object(error->status()));
  reply(exchange, kube::Response{.status = 200});
  exchange->watch.reset();
  exchange->server_deadline.reset();
}

void Connection::end_watches(const std::optional<Refusal>& error) {
  for (const auto& watch : std::exchange(watches_, {})) {
    if (const auto exchange = watch.lock(); exchange && exchange->watch) end_watch(exchange, error);
  }
}

void Connection::close_watches() { end_watches(std::nullopt); }

void Connection::expire_watches() { end_watches(expired("too old resource version").error()); }

void Connection::lag_watches(Duration lag) {
  watch_lag_ = [lag](const Change&) { return lag; };
}

}  // namespace refit::sim
