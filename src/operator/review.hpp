#pragma once

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "kube/transport.hpp"
#include "operator/http.hpp"

// The answer to an AdmissionReview.
namespace refit::op {

// Has the response set one member of the object, which may exist.
inline void add_patch(json::object& response, std::string_view path, const json::value& value) {
  const json::object operation{{"op", "add"}, {"path", path}, {"value", value}};
  response["patchType"] = "JSONPatch";
  response["patch"] = base64_encode(fmt::format("[{}]", to_text(operation)));
}

[[nodiscard]] inline HttpResponse review_answer(JsonView request, bool allowed, json::object response) {
  response["uid"] = request["uid"].text();
  response["allowed"] = allowed;
  const json::object review{
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", std::move(response)}};
  return {200, to_text(review), kube::content_type::json};
}

}  // namespace refit::op
