#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/commands/endpoint.hpp"
#include "base/json.hpp"

namespace refit::agent {

inline constexpr std::string_view api_server = "kube-apiserver";

struct Probe {
  Endpoint endpoint;
  std::string path;  // Empty if it only connects.
};

// A part of the control plane, as kubeadm's manifest for it says.
struct StaticPod {
  std::string name;
  Path file;
  json::value manifest;

  // NotFound if the node does not run it.
  [[nodiscard]] static Result<StaticPod> load(std::string_view name);

  [[nodiscard]] JsonView container() const;
  // The value of "--name=value", or empty.
  [[nodiscard]] std::string flag(std::string_view flag_name) const;
  // Its readiness probe, or else its liveness probe. Empty if neither goes to a port.
  [[nodiscard]] std::optional<Probe> probe() const;
};

// Those that the node has, each before the ones that depend on it. A node without an API server is an error.
[[nodiscard]] Result<std::vector<StaticPod>> load_control_plane();

}  // namespace refit::agent
