#pragma once

#include <string>
#include <vector>

#include "engine/open_requests.hpp"
#include "kube/transport.hpp"

namespace refit::engine {

// A consistent list of the pods on a node, as one request.
[[nodiscard]] kube::Request list_pods_on(std::string_view node);

// Gives the same answer as that request, at less cost to a large cluster.
//
// Before Kubernetes 1.31, or with an etcd that has no progress notifications, the API server answers it by
// loading every pod of the cluster from etcd. So this asks for etcd's revision, which is cheap, and then for
// a list that is not older, which the API server's index gives. The API server waits until its index has
// got that far. If no pod changes it never does, and gives up after three seconds. Then the plain request is
// made after all, for one node at a time: that node's next step will move the index on for the others.
class PodLister {
 public:
  PodLister(kube::Transport& transport, std::string ns) : ns_(std::move(ns)), requests_(transport) {}

  // The list is no older than this call.
  void list(std::string node, kube::ResponseHandler done);

 private:
  struct Question {
    std::string node;
    kube::ResponseHandler done;
  };

  void ask_for_revision();
  void list_from_index(Question question, std::string_view revision);
  void list_from_etcd(Question question);

  std::string ns_;
  std::vector<Question> waiting_;  // For a revision that has yet to be asked for.
  bool asking_for_revision_ = false;
  bool listing_from_etcd_ = false;
  // Apart from the executor's: the lists may be waiting for the very writes whose room they would take.
  OpenRequests requests_;
};

}  // namespace refit::engine
