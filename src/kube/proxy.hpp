#pragma once

#include <string>

#include "kube/url.hpp"

namespace refit::kube {

// The URL of the proxy that kubectl would take to the server, by HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Empty
// for none.
[[nodiscard]] std::string proxy_from_environment(const Url& server);

}  // namespace refit::kube
