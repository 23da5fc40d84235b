#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/transport.hpp"
#include "sim/api_server.hpp"

namespace refit::sim {

// What goes wrong with one request. By default, nothing.
struct Fault {
  bool lose_request = false;             // The client gets an error, and the server never hears of it.
  bool lose_reply = false;               // The server acts, and the client gets an error.
  std::optional<kube::Response> answer;  // Given in place of acting.
  Duration delay{};                      // On the way there. The request lands even if the client has left.

  // An answer with this status and a Status body.
  [[nodiscard]] static Fault refuse(int status, std::optional<Duration> retry_after = {});
};

// One client's way to the API server.
class Connection : public kube::Transport {
 public:
  Connection(ApiServer& api, std::string client) : api_(api), client_(std::move(client)) {}

  [[nodiscard]] std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override;
  [[nodiscard]] std::unique_ptr<kube::Call> stream(kube::Request request,
                                                   std::move_only_function<void(std::string_view)> on_data,
                                                   kube::ResponseHandler done) override;

  // Each way.
  void set_latency(Duration latency) { latency_ = latency; }
  // Added to the latency of watch events. Each watch keeps its order, but one can overtake another.
  void lag_watches(Duration lag);
  void lag_watches(std::function<Duration(const Change&)> lag) { watch_lag_ = std::move(lag); }
  // Asked once for each request, watches included. An empty function ends the faults.
  void inject(std::function<Fault(const kube::Request&)> faults) { faults_ = std::move(faults); }

  // Ends the open watches cleanly, as a busy server does.
  void close_watches();
  // Ends them with a 410 event, so that the client must list again.
  void expire_watches();

  // The client hears nothing more, and nothing that it has sent but the server has not received will land.
  void kill() { dead_ = true; }
  // Kills the client as the server receives the last of `count` more writes, which still takes effect.
  void kill_after_writes(int count) { last_write_ = writes_ + count; }
  [[nodiscard]] bool dead() const { return dead_; }
  // Those that the server received, whatever it answered.
  [[nodiscard]] int writes() const { return writes_; }

 private:
  struct Exchange;
  class Handle;
  using ExchangePtr = std::shared_ptr<Exchange>;

  void arrive(const ExchangePtr& exchange, kube::Request request, Fault fault);
  void start_watch(const ExchangePtr& exchange, const Route& route);
  void report(const ExchangePtr& exchange, const Route& route, const Change& change);
  void end_watches(const std::optional<Refusal>& error);
  void end_watch(const ExchangePtr& exchange, const std::optional<Refusal>& error);
  // `type` is a literal.
  void send_event(const ExchangePtr& exchange, std::string_view type, Object object, Duration lag = {});
  void reply(const ExchangePtr& exchange, Result<kube::Response> answer);
  void finish(Exchange& exchange, Result<kube::Response> answer) const;
  [[nodiscard]] Duration delivery_delay(Exchange& exchange, Duration lag) const;

  ApiServer& api_;
  std::string client_;
  Duration latency_ = 2ms;
  std::function<Duration(const Change&)> watch_lag_;
  std::function<Fault(const kube::Request&)> faults_;
  std::vector<std::weak_ptr<Exchange>> watches_;
  int writes_ = 0;
  std::optional<int> last_write_;
  bool dead_ = false;
};

}  // namespace refit::sim
