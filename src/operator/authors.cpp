#include "model/names.hpp"
#include "operator/webhooks.hpp"

namespace refit::op {

HttpResponse stamp_author(JsonView request) {
  const auto [object, old_object] = std::pair(request["object"], request["oldObject"]);
  auto annotations = object["metadata"]["annotations"].object();
  const auto earlier = old_object["metadata"]["annotations"][model::own::changed_by];
  if (!old_object || old_object["spec"].value() != object["spec"].value()) {
    annotations[model::own::changed_by] = request["userInfo"]["username"].text();
  } else if (earlier) {
    annotations[model::own::changed_by] = earlier.text();
  } else {
    annotations.erase(model::own::changed_by);
  }
  json::object response;
  if (object && annotations != object["metadata"]["annotations"].object())
    add_patch(response, "/metadata/annotations", annotations);
  return review_answer(request, true, std::move(response));
}

}  // namespace refit::op
