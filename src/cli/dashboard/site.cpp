#include "cli/dashboard/site.hpp"

#include <openssl/crypto.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "cli/dashboard/files.hpp"
#include "cli/insight/fleet_status.hpp"
#include "cli/insight/node_view.hpp"
#include "cli/insight/visits.hpp"

namespace refit::cli {
namespace {

std::string_view type_of_file(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

}  // namespace

HttpResponse Site::answer(const HttpRequest& request) {
  auto response = route(request);
  response.headers = {
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
       "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"}};
  return response;
}

HttpResponse Site::route(const HttpRequest& request) {
  // Another site can have its own name resolve to this machine. The port may be one that ssh forwards.
  static const RE2 own_host(R"((127\.0\.0\.1|localhost)(:\d+)?)");
  if (!RE2::FullMatch(request.host, own_host))
    return {421, "open the address that kubectl refit dashboard has printed\n"};
  if (request.method != "GET" && request.method != "HEAD") return {405, "the dashboard only reads\n"};
  const auto path = split(request.path, '/');
  if (path.size() == 2) {
    const auto name = path[1].empty() ? "index.html" : path[1];
    const auto file = web_file(name);
    return file ? HttpResponse{200, std::string(*file), type_of_file(name)}
                : HttpResponse{404, "there is no such file\n"};
  }
  const auto wanted = "Bearer " + token;
  if (request.authorization.size() != wanted.size() ||
      CRYPTO_memcmp(request.authorization.data(), wanted.data(), wanted.size()) != 0)
    return {401, "the token is missing, or is that of an earlier dashboard\n"};
  const auto found = data(path);
  if (!found) return {found.error().kind == ErrorKind::NotFound ? 404 : 400, found.error().message + "\n"};
  return {200, to_text(*found), kube::content_type::json};
}

Result<json::object> Site::data(std::span<const std::string_view> path) {
  const auto is = [&](std::string_view verb, std::size_t arguments) {
    return path.size() == 3 + arguments && path[1] == "api" && path[2] == verb;
  };
  const engine::Manager& manager = view.look();
  if (is("status", 0)) {
    auto status = fleet_status(manager);
    if (const auto trouble = view.trouble()) status["trouble"] = trouble->message;
    return status;
  }
  if (is("why", 1)) return node_json(TRY(view_node(manager, std::string(path[3]))));
  if (!is("history", 1) && !is("visits", 1)) return fail(ErrorKind::NotFound, "there is no such data");
  const auto filter = is("visits", 1) ? VisitFilter{std::string(path[3])}
                                      : VisitFilter{"", TRY(parse_since(path[3], manager.clock.now()))};
  auto history = visit_history(pages, manager.cluster.nodes, filter);
  if (history_trouble) array_at(history, "warnings").emplace_back(history_trouble->message);
  return history;
}

}  // namespace refit::cli
