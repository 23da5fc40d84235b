#pragma once

#include <functional>
#include <optional>

#include "kube/election.hpp"
#include "operator/options.hpp"
#include "operator/watched_objects.hpp"

namespace refit::op {

// Skyhook's, so that its operator and Refit's never lead together.
inline constexpr std::string_view lease_name = "3c22c1ae.nvidia.com";

// Decides when this process may act: once Skyhook's operator has left its Helm release, and, with election
// on, while it holds the Lease.
class Leadership {
 public:
  // No handler is called from inside the constructor.
  Leadership(kube::Transport& transport, kube::Clock& clock, const Options& options,
             kube::Election::Handlers handlers);

  // No handler is called after this. `done` is, once the Lease is free for another replica.
  void resign(std::move_only_function<void()> done);

 private:
  void check_predecessors();
  void stand();

  kube::Transport& transport_;
  kube::Clock& clock_;
  std::optional<kube::Candidacy> candidacy_;  // Empty with election off.
  kube::Election::Handlers handlers_;

  std::optional<WatchedObjects> predecessors_;
  std::string awaited_pod_;
  std::unique_ptr<kube::Call> next_step_;
  std::optional<kube::Election> election_;
};

}  // namespace refit::op
