#pragma once

#include <memory>
#include <vector>

#include "base/visit.hpp"
#include "sim/api_server.hpp"
#include "sim/behaviour.hpp"
#include "sim/timing.hpp"

namespace refit::sim {

// Runs one pod's containers and reports them as a kubelet does. It writes only from its own timers and
// from halt(), so the rest may be called from inside another write.
class PodWorker {
 public:
  class Host {
   public:
    virtual ~Host() = default;
    virtual Fate launch(const Launch& launch) = 0;
    // The parts of visits that have begun on the machine, and whether each is done.
    virtual std::map<std::string, bool>& journal(std::string_view node) = 0;
  };

  // A pod that is already running or finished, as in a copy of a cluster, is left as it is.
  PodWorker(ApiServer& api, Host& host, const Timing& timing, Object pod, bool node_is_up);
  PodWorker(const PodWorker&) = delete;  // Its timers point at it.

  void update(const Object& pod);
  // The node goes down.
  void halt();
  // The node is back: every init container runs again.
  void resume();

 private:
  struct Container {
    JsonView spec;
    bool init = false;
    std::optional<visit::Part> part;  // Of a Skyhook's visit.
    std::optional<visit::Part> shared_command;
    bool waits = false;  // For its turn.
    bool ready = false;
    bool done = false;  // It will not run again in this boot.
    bool ignores_deletion = false;
    int attempts = 0;
    int runs = 0;
    int failures = 0;  // In a row; sets the back-off.
    Duration stops_after = 1s;
    std::string id;  // Of its last run.
    json::value state;
    json::value last_state;
    std::unique_ptr<kube::Call> timer;

    [[nodiscard]] bool running() const { return static_cast<bool>(JsonView(state)["running"]); }
    [[nodiscard]] bool takes_turns() const { return part || shared_command; }
    [[nodiscard]] bool succeeded() const;
    [[nodiscard]] json::object status() const;
    void enter(std::string_view kind, json::object details);
  };

  void begin();
  void advance();
  void start(Container& container);
  void run(Container& container);
  void enter_running(Container& container) const;
  void take_turns();
  [[nodiscard]] std::string_view last_words(const Container& container) const;
  void fail_pull(Container& container, const std::string& error);
  void exit(Container& container, int code, std::string_view message);
  void back_off(Container& container, std::string_view reason, const std::string& message);
  void terminate(Container& container, int code, std::string_view reason,
                 std::string_view message = {}) const;
  void expire();
  void stop();
  void cancel_timers();
  void publish();
  void publish_now();
  [[nodiscard]] std::string_view phase() const;
  [[nodiscard]] bool config_maps_exist() const;
  [[nodiscard]] std::unique_ptr<kube::Call> soon(VirtualClock::Callback work) const;

  ApiServer& api_;
  Host& host_;
  const Timing& timing_;
  const Object first_;  // Keeps the containers' specs alive.
  Object pod_;
  std::vector<Container> containers_;  // Init containers first.
  bool up_;
  bool stopped_ = false;
  bool expired_ = false;
  bool rebooted_ = false;  // Since a container first ran.
  bool closed_ = false;    // As its containers see it.
  std::unique_ptr<kube::Call> closing_;
  std::unique_ptr<kube::Call> deadline_;
  std::unique_ptr<kube::Call> timer_;
  std::unique_ptr<kube::Call> next_report_;
  Duration report_due_{};
  Subscription awaited_volumes_;
};

}  // namespace refit::sim
