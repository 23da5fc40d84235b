#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "kube/clock.hpp"

namespace refit::kube {

enum class Method { Get, Post, Put, Patch, Delete };

namespace content_type {
inline constexpr std::string_view json = "application/json";
inline constexpr std::string_view merge_patch = "application/merge-patch+json";
inline constexpr std::string_view strategic_patch = "application/strategic-merge-patch+json";
}  // namespace content_type

struct Request {
  Method method = Method::Get;
  std::string path;  // Escaped, with its query.
  json::value body;  // Null for none.
  std::string_view content_type = content_type::json;
  Duration timeout = 30s;             // For the whole exchange; 0 is no limit.
  bool busy = false;                  // A stream that is seldom quiet.
  bool perishable = false;            // Of use only if sent at once, so it is neither queued nor repeated.
  std::size_t most_mebibytes = 1024;  // Of the answer.

  // A body that is not JSON, such as a form, is given as a string.
  [[nodiscard]] std::string body_text() const {
    return body.is_null() || body.is_string() ? JsonView(body).string() : to_text(body);
  }
};

struct Response {
  int status = 0;
  std::string body;
  std::optional<Duration> retry_after;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

struct Query;
class WatchSink;

using ResponseHandler = std::move_only_function<void(Result<Response>)>;

// One exchange with the API server, with no retries. Any HTTP status is a Response; an Error means that no
// answer came, and a write may still have been applied.
class Transport {
 public:
  virtual ~Transport() = default;

  // Calls `done` once, on the loop, never from inside send().
  [[nodiscard]] virtual std::unique_ptr<Call> send(Request request, ResponseHandler done) = 0;

  // Like send(), but the body of a 2xx answer goes to `on_data` as it arrives, in pieces of any size.
  [[nodiscard]] virtual std::unique_ptr<Call> stream(Request request,
                                                     std::move_only_function<void(std::string_view)> on_data,
                                                     ResponseHandler done) = 0;

  // For a server in this process, which can show its objects with no text between. Null from any other.
  [[nodiscard]] virtual std::unique_ptr<Call> watch_directly(const Query&, WatchSink&) { return nullptr; }
};

}  // namespace refit::kube
