#pragma once

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "http/handler.hpp"
#include "kube/transport.hpp"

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

// Answers AdmissionReviews at the webhooks' paths. What a rule needs from the cluster is read live, so
// any replica can answer, and a policy created a moment ago counts.
[[nodiscard]] HttpHandler admission_webhooks(kube::Transport& transport, kube::Clock& clock);

inline constexpr std::string_view author_path = "/stamp-author";

// Notes on the object who has written its spec, and lets nobody say otherwise.
[[nodiscard]] HttpResponse stamp_author(JsonView request);

inline constexpr std::string_view steering_path = "/steer-pod";

// Answers the AdmissionReview of a new pod, with a preference for the nodes that have its volumes attached.
// It never refuses one, whatever goes wrong.
[[nodiscard]] std::unique_ptr<kube::Call> steer_pod(kube::Transport& transport, kube::Clock& clock,
                                                    json::value review, Respond respond);

}  // namespace refit::op
