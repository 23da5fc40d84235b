#pragma once

#include <memory>

#include "kube/kubeconfig.hpp"
#include "kube/loop.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

// The real API server, over three HTTP/2 connections: two for streams, one for the rest. The transport must
// outlive its calls.
//
// A 401 reloads the credential and, if that can change it, sends the request once more; no write is
// repeated otherwise. A connection that stays silent through a whole request is closed, and its calls fail.
// `program`, such as "refit-operator", is the user agent, and so the field manager of every write.
[[nodiscard]] std::unique_ptr<Transport> make_http_transport(Loop& loop, Connection connection,
                                                             std::string_view program);

}  // namespace refit::kube
