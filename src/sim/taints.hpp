#pragma once

#include <string_view>

#include "sim/object.hpp"

namespace refit::sim {

inline constexpr std::string_view not_ready_taint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view unreachable_taint = "node.kubernetes.io/unreachable";
inline constexpr std::string_view unschedulable_taint = "node.kubernetes.io/unschedulable";

// Apart from the model's rules, so that a mistake there is not repeated by the world that tests it.
[[nodiscard]] bool tolerates(JsonView toleration, JsonView taint);
// The node's taints and labels allow a new pod with this spec.
[[nodiscard]] bool admits(const Object& node, JsonView pod_spec);

}  // namespace refit::sim
