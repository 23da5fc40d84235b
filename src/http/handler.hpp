#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/clock.hpp"

namespace refit {

struct HttpRequest {
  std::string method;
  std::string path;  // Without the query.
  std::string authorization;
  std::string body;
  std::string host;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string_view, std::string_view>> headers;
};

using Respond = std::move_only_function<void(HttpResponse)>;

// Responds once, before it returns or later. Dropping the handle, which may be null, abandons the request.
using HttpHandler = std::function<std::unique_ptr<kube::Call>(const HttpRequest&, Respond)>;

// For a handler that has its response at once.
[[nodiscard]] inline std::unique_ptr<kube::Call> respond_now(Respond& respond, HttpResponse response) {
  respond(std::move(response));
  return nullptr;
}

}  // namespace refit
