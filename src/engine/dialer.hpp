#pragma once

#include "kube/kubeconfig.hpp"
#include "kube/transport.hpp"

namespace refit::engine {

// Opens the way to a server other than Kubernetes'. Only the operator has one.
using Dialer = std::function<std::unique_ptr<kube::Transport>(kube::Connection)>;

}  // namespace refit::engine
