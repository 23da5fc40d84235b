#pragma once

#include <deque>
#include <memory>

#include "scene.hpp"

namespace refit::simulation {

// Runs one real engine after another, and spoils their way to the API server.
class Operators {
 public:
  explicit Operators(Scene& scene);
  Operators(const Operators&) = delete;
  ~Operators();

  void start();

 private:
  struct Process;
  // Until then.
  struct Spell {
    Instant until;
    int strength = 0;
  };

  // A deposed leader's last write, on its way.
  struct LateWrite {
    kube::Request request;
    std::shared_ptr<const Sending> sending;
    bool overtakes = false;  // It lands just ahead of the next write to its object, if that comes first.
    bool landed = false;
  };

  void offer_api_faults();
  void offer_operator_faults();
  void offer_spell(std::string name, int weight, Spell& spell, Duration longest,
                   std::function<int()> strength);
  [[nodiscard]] bool during(const Spell& spell) const;

  sim::Fault on_request(const kube::Request& request);
  sim::Fault some_fault(const kube::Request& request);
  void check_for_write_loop(const kube::Request& request);
  void depose(const kube::Request& last_write);
  void land(LateWrite& write);
  Duration watch_lag(const sim::Change& change);
  void replace_leader(std::string_view fault, Duration gap);

  Scene& scene_;
  Duration latency_;
  std::unique_ptr<Process> process_;
  int started_ = 0;
  Spell flaky_;    // Its strength is the percentage of requests.
  Spell lagging_;  // Its strength picks the kinds.
  Spell away_;
  // The leader is deposed as it sends the next write with this in its path or body.
  std::string_view last_words_;
  std::deque<LateWrite> late_writes_;
  std::map<std::string, std::deque<Instant>> recent_writes_;  // By path.
};

}  // namespace refit::simulation
