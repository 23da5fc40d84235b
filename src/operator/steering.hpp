#pragma once

#include "base/json.hpp"
#include "kube/transport.hpp"
#include "operator/http.hpp"

namespace refit::op {

inline constexpr std::string_view steering_path = "/steer-pod";

// Answers the AdmissionReview of a new pod, with a preference for the nodes that have its volumes attached.
// It never refuses one, whatever goes wrong.
[[nodiscard]] std::unique_ptr<kube::Call> steer_pod(kube::Transport& transport, kube::Clock& clock,
                                                    json::value review, Respond respond);

}  // namespace refit::op
