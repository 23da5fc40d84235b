#include "kube/resource.hpp"

#include <curl/curl.h>

#include "base/text.hpp"
#include "kube/server_json.hpp"

namespace refit::kube {
namespace {

json::object delete_options(std::string_view uid, std::optional<std::int64_t> grace_seconds) {
  json::object options{{"preconditions", json::object{{"uid", uid}}}};
  if (grace_seconds) options["gracePeriodSeconds"] = *grace_seconds;
  return options;
}

ErrorKind kind_of_status(int status) {
  switch (status) {
    case 404: return ErrorKind::NotFound;
    case 409: return ErrorKind::Conflict;
    case 401:
    case 403: return ErrorKind::Denied;
    case 429: return ErrorKind::Unavailable;
    default: return status >= 500 ? ErrorKind::Unavailable : ErrorKind::Invalid;
  }
}

}  // namespace

std::string url_escape(std::string_view text) {
  if (text.empty()) return {};  // curl takes a length of 0 to mean "up to the first NUL".
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), &curl_free);
  return escaped.get();
}

std::string Resource::collection_path(std::string_view ns) const {
  std::string result(group.empty() ? "/api" : "/apis/");
  result.append(group).append("/").append(version);
  if (!ns.empty()) result.append("/namespaces/").append(url_escape(ns));
  return result.append("/").append(plural);
}

std::string Resource::path(std::string_view ns, std::string_view name, std::string_view subresource) const {
  return collection_path(ns)
      .append("/")
      .append(url_escape(name))
      .append(subresource.empty() ? "" : "/")
      .append(subresource);
}

Request get(std::string path) { return {.method = Method::Get, .path = std::move(path)}; }

Request create(std::string collection_path, json::object object) {
  return {.method = Method::Post, .path = std::move(collection_path), .body = std::move(object)};
}

Request update(std::string path, json::value object) {
  return {.method = Method::Put, .path = std::move(path), .body = std::move(object)};
}

Request merge_patch(std::string path, json::value patch) {
  return {Method::Patch, std::move(path), std::move(patch), content_type::merge_patch};
}

Request strategic_patch(std::string path, json::value patch) {
  return {Method::Patch, std::move(path), std::move(patch), content_type::strategic_patch};
}

Request remove(std::string path, std::string_view uid, std::optional<std::int64_t> grace_seconds) {
  return {Method::Delete, std::move(path), delete_options(uid, grace_seconds)};
}

Request remove_in_foreground(std::string path, std::string_view uid) {
  auto options = delete_options(uid, std::nullopt);
  options["propagationPolicy"] = "Foreground";
  return {Method::Delete, std::move(path), std::move(options)};
}

Request remove_if_unchanged(std::string path, std::string_view uid, std::string_view resource_version) {
  auto options = delete_options(uid, std::nullopt);
  object_at(options, {"preconditions"})["resourceVersion"] = resource_version;
  return {Method::Delete, std::move(path), std::move(options)};
}

Request evict(std::string_view ns, std::string_view name, std::string_view uid,
              std::optional<std::int64_t> grace_seconds) {
  return create(pods.path(ns, name, "eviction"),
                json::object{{"apiVersion", "policy/v1"},
                             {"kind", "Eviction"},
                             {"metadata", json::object{{"namespace", ns}, {"name", name}}},
                             {"deleteOptions", delete_options(uid, grace_seconds)}});
}

Result<json::value> body_of(const Result<Response>& answer) {
  if (!answer) return std::unexpected(answer.error());
  auto body = parse_server_json(answer->body);
  if (answer->ok()) {
    if (!body) return fail(ErrorKind::Unavailable, "the server's answer is {}", body.error().message);
    return body;
  }
  // A proxy in front of the server answers in HTML or plain text, not with a Status.
  const std::string_view message = body ? JsonView(*body)["message"].text() : std::string_view();
  if (answer->status == 401) {
    return fail(
        ErrorKind::Denied,
        "Unauthorized: the API server refused the credentials; log in again, or check the kubeconfig's user");
  }
  if (!message.empty()) return fail(kind_of_status(answer->status), "{}", message);
  return fail(kind_of_status(answer->status), "the server answered {}: {}", answer->status,
              shorten(trim(answer->body), 200));
}

}  // namespace refit::kube
