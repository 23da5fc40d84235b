#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "engine/informers.hpp"
#include "engine/object_plan.hpp"
#include "engine/open_requests.hpp"
#include "engine/pod_lister.hpp"
#include "kube/transport.hpp"

namespace refit::engine {

// Sends requests, a bounded number at a time, and puts what the server answers into the caches.
class Executor {
 public:
  Executor(kube::Transport& transport, kube::Clock& clock, const planner::Cluster& cluster,
           Informers& informers, std::function<void()> on_room);

  [[nodiscard]] std::size_t in_flight() const { return open_.size() + waiting_.size(); }

  // Calls `done` once the cache is at least as new as the write. After a conflict or a lost reply that
  // takes a read, which is repeated until it succeeds. So whatever is planned next knows the outcome.
  void write(kube::Request request, const kube::Resource& resource, model::Identity target, Done done);
  // Evictions, dry runs and reading again are the node reconciler's to do. A pod that is made or deleted on
  // the strength of a read just before is `perishable`: it is asked for at once, and only once.
  void perform(planner::Action action, Done done, bool perishable = false);
  // One failure stands for all. There must be at least one action.
  void perform_all(const std::vector<planner::Action>& actions, const Done& done);
  // Events are a courtesy: they yield to everything else, and are dropped if too many wait.
  void announce(const planner::Event& event);

  void send(kube::Request request, kube::ResponseHandler done);
  void read(const kube::Resource& resource, model::Identity target, Done done);
  // Gives the time at which the older of the two answers came.
  void read_pods_and_node(const std::string& name, std::function<void(const Result<Instant>&)> done);

 private:
  struct Waiting {
    kube::Request request;
    kube::ResponseHandler done;
  };

  void patch_object(planner::PatchObject change, Done done);
  void pump();
  void launch(Waiting waiting);
  void read_until_answered(const kube::Resource& resource, model::Identity target, Duration delay,
                           std::function<void()> done);

  kube::Clock& clock_;
  const planner::Cluster& cluster_;
  Informers& informers_;
  std::function<void()> on_room_;
  PodLister pod_lister_;
  std::deque<Waiting> waiting_;
  std::deque<kube::Request> events_;
  OpenRequests open_;
  std::list<std::unique_ptr<kube::Call>> timers_;
};

}  // namespace refit::engine
