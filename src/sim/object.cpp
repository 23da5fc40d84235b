#include "sim/object.hpp"

#include <algorithm>

namespace refit::sim {

std::string object_key(std::string_view ns, std::string_view name) {
  return ns.empty() ? std::string(name) : std::string(ns).append("/").append(name);
}

Object::Object() {
  static const Data absent{.value = json::object(), .text = "{}", .labels = StringMap()};
  data_ = std::shared_ptr<const Data>(std::shared_ptr<void>(), &absent);
}

Object::Object(json::object content) {
  auto data = std::make_shared<Data>();
  data->value = std::move(content);
  const JsonView metadata = JsonView(data->value)["metadata"];
  data->key = object_key(metadata["namespace"].text(), metadata["name"].text());
  data_ = std::move(data);
}

const std::string& Object::text() const {
  if (data_->text.empty()) data_->text = to_text(data_->value);
  return data_->text;
}

const StringMap& Object::labels() const {
  if (!data_->labels) data_->labels = metadata()["labels"].string_map();
  return *data_->labels;
}

JsonView Object::controller() const {
  for (const JsonView owner : metadata()["ownerReferences"].array()) {
    if (owner["controller"].boolean()) return owner;
  }
  return {};
}

JsonView Object::condition(std::string_view type) const {
  for (const JsonView condition : view()["status"]["conditions"].array()) {
    if (condition["type"].text() == type) return condition;
  }
  return {};
}

json::array& array_at(json::object& parent, std::string_view member) {
  json::value& value = parent[member];
  return value.is_array() ? value.get_array() : value.emplace_array();
}

void set_condition(json::object& object, std::string_view type, std::string_view status, std::string_view now,
                   std::string_view reason) {
  json::array& conditions = array_at(object_at(object, {"status"}), "conditions");
  auto* found = std::ranges::find(conditions, type, [](JsonView each) { return each["type"].text(); });
  if (found == conditions.end()) found = &conditions.emplace_back(json::object{{"type", type}});

  if (JsonView(*found)["status"].text() != status) found->get_object()["lastTransitionTime"] = now;
  json::object& condition = found->get_object();
  condition["status"] = status;
  if (reason.empty()) {
    condition.erase("reason");
  } else {
    condition["reason"] = reason;
  }
}

}  // namespace refit::sim
