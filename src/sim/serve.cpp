// The API server's HTTP face.

#include "sim/api_server.hpp"
#include "sim/route.hpp"

namespace refit::sim {
namespace {

constexpr std::size_t max_request_bytes = 3UZ * 1024 * 1024;
constexpr Duration listing_lifetime = 5min;

kube::Response success(int code) {
  return {code,
          fmt::format(R"({{"kind":"Status","apiVersion":"v1","metadata":{{}},"status":"Success","code":{}}})",
                      code)};
}

// A direct connection's requests never become text, so they have no size.
Answer<json::value> take_body(kube::Request& request, Detail detail) {
  if (detail == Detail::Whole && request.body_text().size() > max_request_bytes) {
    return std::unexpected(
        Refusal{413, "RequestEntityTooLarge", "Request entity too large: limit is 3145728"});
  }
  if (request.body.is_null()) return json::value(json::object());
  if (!request.body.is_object()) return bad_request("the request's body is not a JSON object");
  return std::move(request.body);
}

// The object in a POST or PUT, which must agree with the path.
Answer<json::object> object_for(const Route& route, json::value body) {
  const JsonView metadata = JsonView(body)["metadata"];
  if (route.kind->namespaced && metadata["namespace"] && metadata["namespace"].text() != route.ns) {
    return bad_request(
        "the namespace of the provided object does not match the namespace sent on the request");
  }
  if (!route.name.empty() && metadata["name"].text() != route.name) {
    return bad_request("the name of the object does not match the name on the URL");
  }
  if (route.kind->namespaced) object_at(body.get_object(), {"metadata"})["namespace"] = route.ns;
  return std::move(body.get_object());
}

DeleteOptions delete_options_in(JsonView options) {
  return {options["preconditions"]["uid"].string(), options["preconditions"]["resourceVersion"].string(),
          options["gracePeriodSeconds"].optional_integer(),
          options["propagationPolicy"].text() == "Foreground"};
}

Answer<PatchType> patch_type(const Route& route, const kube::Request& request) {
  if (request.content_type == kube::content_type::merge_patch) return PatchType::Merge;
  if (request.content_type == kube::content_type::strategic_patch && !route.kind->custom) {
    return PatchType::Strategic;
  }
  return std::unexpected(
      Refusal{415, "UnsupportedMediaType", "the body of the request was in an unknown format"});
}

std::string text_in(Detail detail, const Object& object) {
  return detail == Detail::Brief ? object.brief_text() : object.text();
}

}  // namespace

kube::Response ApiServer::serve(kube::Request request, std::string_view client, Detail detail) {
  auto answer = dispatch(request, client, detail);
  return answer ? std::move(*answer) : answer.error().response();
}

Answer<kube::Response> ApiServer::dispatch(kube::Request& request, std::string_view client, Detail detail) {
  using kube::Method;
  const auto reply_with = [&](int code, const Answer<Object>& object) -> Answer<kube::Response> {
    if (!object) return std::unexpected(object.error());
    return kube::Response{code, text_in(request.method == Method::Get ? Detail::Whole : detail, *object)};
  };
  if (request.path == kube::self_reviews.collection_path())
    return kube::Response{201, fmt::format(R"({{"status":{{"userInfo":{{"username":"{}"}}}}}})", client)};
  const Route route = TRY(parse_route(store_, request.path));
  const Kind& kind = *route.kind;
  json::value body = TRY(take_body(request, detail));

  if (route.name.empty()) {
    if (request.method == Method::Get) return serve_list(route, detail);
    if (request.method != Method::Post) return no_such_route();
    json::object content = TRY(object_for(route, std::move(body)));
    if (!route.parameter("dryRun").empty()) return reply_with(201, admit(kind, std::move(content)));
    return reply_with(201, create(kind, std::move(content), client));
  }
  if (route.subresource == "eviction" && kind.is(kube::pods) && request.method == Method::Post) {
    TRY(evict(route.key(), delete_options_in(JsonView(body)["deleteOptions"]), client));
    return success(201);
  }
  const Part part = route.subresource == "status" && kind.has_status ? Part::Status : Part::Main;
  if (part == Part::Main && !route.subresource.empty()) return no_such_route();

  switch (request.method) {
    case Method::Get: return reply_with(200, existing(kind, route.key()));
    case Method::Put: {
      json::object content = TRY(object_for(route, std::move(body)));
      return reply_with(200, update(kind, std::move(content), part, client));
    }
    case Method::Patch: {
      const PatchType type = TRY(patch_type(route, request));
      return reply_with(200, patch(kind, route.key(), body, type, part, client));
    }
    case Method::Delete: {
      const Object last = TRY(remove(kind, route.key(), delete_options_in(body), client));
      return kind.is(kube::pods) || last.terminating() ? reply_with(200, last) : success(200);
    }
    case Method::Post: break;
  }
  return no_such_route();
}

// A continue token is "LISTING-OFFSET".
Answer<kube::Response> ApiServer::serve_list(const Route& route, Detail detail) {
  std::erase_if(listings_, [&](const auto& each) { return each.second.expires < clock_.elapsed(); });
  const std::string_view token = route.parameter("continue");
  if (!token.empty() && !route.parameter("resourceVersion").empty()) {
    return bad_request("specifying resource version is not allowed when using continue");
  }
  const std::uint64_t id = token.empty() ? ++serial_ : to_number(token);
  if (token.empty()) {
    listings_[id] = {route.select(store_), store_.version(), clock_.elapsed() + listing_lifetime};
  } else if (!listings_.contains(id)) {
    return expired("The provided continue parameter is too old to display a consistent list result.");
  }

  const Listing& listing = listings_.at(id);
  const std::size_t size = listing.objects.size();
  const std::size_t begin = to_number(token.substr(token.find('-') + 1));
  const std::size_t end = route.number("limit") == 0 ? size : std::min(size, begin + route.number("limit"));
  std::string body = fmt::format(R"({{"kind":"{}List","apiVersion":"{}","metadata":{{"resourceVersion":"{}")",
                                 route.kind->name, route.kind->api_version(), listing.version);
  if (end < size) body += fmt::format(R"(,"continue":"{}-{}")", id, end);
  body += R"(},"items":[)";
  for (std::size_t index = begin; index < end; ++index) {
    body.append(index > begin ? "," : "").append(text_in(detail, listing.objects[index]));
  }
  body += "]}";
  if (token.empty() && end == size) listings_.erase(id);
  return kube::Response{200, std::move(body)};
}

}  // namespace refit::sim
