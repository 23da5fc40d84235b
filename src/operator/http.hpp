#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kube/clock.hpp"

// `operator` is a keyword, so this folder's namespace is `op`.
namespace refit::op {

struct HttpRequest {
  std::string method;
  std::string path;  // Without the query.
  std::string authorization;
  std::string body;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

using Respond = std::move_only_function<void(HttpResponse)>;

// Responds once, before it returns or later. Dropping the handle, which may be null, abandons the request.
using HttpHandler = std::function<std::unique_ptr<kube::Call>(const HttpRequest&, Respond)>;

// For a handler that has its response at once.
[[nodiscard]] inline std::unique_ptr<kube::Call> respond_now(Respond& respond, HttpResponse response) {
  respond(std::move(response));
  return nullptr;
}

}  // namespace refit::op
