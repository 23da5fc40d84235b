#pragma once

#include <optional>
#include <string>
#include <vector>

// Which versions of Kubernetes a cluster runs, and what that allows.
#include "kinds/operations/objects.hpp"

namespace refit::operations {

inline constexpr std::string_view version_skew_reason = "VersionSkew";

struct Refusal {
  std::string reason;
  std::string message;
};

// Why a built-in plan must not start, if there is a reason.
[[nodiscard]] std::optional<Refusal> refusal_of(const planner::Cluster& cluster, const Operation& operation);

// Why the commands must not run there, if one would take the kubelet up more than one minor version.
[[nodiscard]] std::string kubelet_leap(const model::Node& node, const std::vector<host::Command>& commands);

[[nodiscard]] bool is_at_target(const planner::Cluster& cluster, const model::Node& node,
                                std::string_view version);

// Each says what is still amiss, or nothing. An empty version accepts any.
[[nodiscard]] std::string kubelet_shortfall(const model::Node& node, std::string_view version);
[[nodiscard]] std::string mirror_pods_shortfall(const planner::Cluster& cluster, const model::Node& node,
                                                std::string_view version);

}  // namespace refit::operations
