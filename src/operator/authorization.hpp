#pragma once

#include "http/handler.hpp"
#include "kube/transport.hpp"

namespace refit::op {

// Passes a request to `handler` only if the API server knows its bearer token, and lets that user get its
// path.
[[nodiscard]] HttpHandler for_authorized_users(kube::Transport& transport, HttpHandler handler);

}  // namespace refit::op
