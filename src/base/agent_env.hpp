#pragma once

#include <array>
#include <string_view>

// The variables that the operator gives the agent.
namespace refit::agent_env {

inline constexpr std::string_view log_dir = "SKYHOOK_LOG_DIR";
inline constexpr std::string_view root_dir = "SKYHOOK_ROOT_DIR";
inline constexpr std::string_view copy_resolv = "COPY_RESOLV";
inline constexpr std::string_view resource_id = "SKYHOOK_RESOURCE_ID";
inline constexpr std::string_view node_order = "SKYHOOK_NODE_ORDER";
// The Node's boot ID when an interrupt was ordered, if known. A host with another one has rebooted since.
inline constexpr std::string_view ordered_at_boot = "REFIT_ORDERED_AT_BOOT";
inline constexpr std::array all{log_dir, root_dir, copy_resolv, resource_id, node_order, ordered_at_boot};

}  // namespace refit::agent_env
