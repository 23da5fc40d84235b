#pragma once

#include "kube/transport.hpp"
#include "operator/http.hpp"

namespace refit::op {

// Answers AdmissionReviews at the webhooks' paths. What a rule needs from the cluster is read live, so
// any replica can answer, and a policy created a moment ago counts.
[[nodiscard]] HttpHandler admission_webhooks(kube::Transport& transport, kube::Clock& clock);

}  // namespace refit::op
