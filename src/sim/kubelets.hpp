#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sim/api_server.hpp"
#include "sim/behaviour.hpp"
#include "sim/command_agent.hpp"
#include "sim/pod_worker.hpp"
#include "sim/timing.hpp"

namespace refit::sim {

// The machine behind each Node, and its kubelet. A Node that is deleted and comes back is a new machine.
// Functions that name a node do nothing if there is none.
class Kubelets : private PodWorker::Host {
 public:
  Kubelets(ApiServer& api, const Timing& timing);

  // An empty function restores the usual fates.
  void behave(Behaviour behaviour) { behaviour_ = std::move(behaviour); }

  void reboot(std::string_view node);
  // The node falls silent, and stays so until it is powered on, which counts as a reboot.
  void power_off(std::string_view node);
  void power_on(std::string_view node);
  // What a live kubelet reports. Its pods carry on.
  void set_ready(std::string_view node, bool ready);

  // Counted as the node goes down, over every machine of that name.
  [[nodiscard]] int reboots(std::string_view node) const;
  [[nodiscard]] bool is_up(std::string_view node) const;
  // Every container that has started, in order.
  [[nodiscard]] const std::vector<Launch>& launches() const { return launches_; }

 private:
  struct Machine {
    bool up = true;
    int boot = 0;
    std::map<std::string, int> reboot_flags;  // The boot in which each was set.
    std::map<std::string, bool> visit_journal;
    std::map<std::string, PodWorker> pods;  // By key.
    CommandAgent agent;
    std::unique_ptr<kube::Call> next_report;
    std::unique_ptr<kube::Call> next_power_change;
  };

  Fate launch(const Launch& launch) override;
  std::map<std::string, bool>& journal(std::string_view node) override { return find(node)->visit_journal; }
  void on_node(const Change& change);
  void on_pod(const Change& change);
  void adopt(Machine& machine, const Object& pod);
  void report(std::string_view node, std::string_view ready);
  [[nodiscard]] Machine* find(std::string_view node);

  ApiServer& api_;
  Timing timing_;
  Behaviour behaviour_;
  Lookup<Machine> machines_;
  std::set<std::string> departed_;  // The names of deleted Nodes.
  std::map<std::string, int, std::less<>> reboots_;
  std::vector<Launch> launches_;
  std::vector<Subscription> subscriptions_;
};

}  // namespace refit::sim
