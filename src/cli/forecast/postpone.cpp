#include "cli/forecast/copy.hpp"
#include "model/names.hpp"

namespace refit::cli {
namespace {

void postpone_times(json::value& value, Duration by) {
  if (auto* members = value.if_object()) {
    for (auto& member : *members) postpone_times(member.value(), by);
  } else if (auto* items = value.if_array()) {
    for (json::value& item : *items) postpone_times(item, by);
  } else if (const auto time = parse_time(JsonView(value).text())) {
    value = format_time(*time + by);
  }
}

// Refit's records, such as a node's hold, are JSON in annotations.
void postpone_records(json::object& annotations, Duration by) {
  for (auto& annotation : annotations) {
    if (!std::string_view(annotation.key()).contains(model::own::prefix)) continue;
    if (auto record = parse_json(JsonView(annotation.value()).text()); record && record->is_object()) {
      postpone_times(*record, by);
      annotation.value() = to_text(*record);
    }
  }
}

}  // namespace

void postpone_history(json::object& object, Duration by) {
  json::object& metadata = object_at(object, {"metadata"});
  for (json::value* part : {metadata.if_contains("creationTimestamp"),
                            metadata.if_contains("deletionTimestamp"), object.if_contains("status")}) {
    if (part != nullptr) postpone_times(*part, by);
  }
  if (json::value* spec = object.if_contains("spec"); spec != nullptr && JsonView(*spec)["taints"])
    postpone_times(spec->at("taints"), by);
  if (json::value* annotations = metadata.if_contains("annotations");
      annotations != nullptr && annotations->is_object())
    postpone_records(annotations->get_object(), by);
}

}  // namespace refit::cli
