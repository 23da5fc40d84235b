#pragma once

#include "kinds/daemonsets/picks.hpp"

namespace refit::daemonsets {

// True while a RollingUpdate DaemonSet can replace its pods outside the gate, and otherwise absent.
inline constexpr std::string_view unprotected_condition = "Unprotected";

[[nodiscard]] json::object render_status(const Rollout& rollout, const Picks& picks, Instant now);

}  // namespace refit::daemonsets
