#include "model/meta.hpp"

#include "base/memo.hpp"
#include "base/text.hpp"

namespace refit::model {

Identity Identity::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  return {metadata["name"].string(), metadata["namespace"].string(), metadata["uid"].string(),
          metadata["resourceVersion"].string()};
}

Meta Meta::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  return {Identity::from_json(object),
          metadata["generation"].integer(),
          time_of(metadata["creationTimestamp"]),
          static_cast<bool>(metadata["deletionTimestamp"]),
          metadata["labels"].string_map(),
          metadata["annotations"].string_map()};
}

OwnerReference OwnerReference::from_json(JsonView object) {
  for (const JsonView owner : object["metadata"]["ownerReferences"].array()) {
    if (owner["controller"].boolean())
      return {owner["kind"].string(), owner["name"].string(), owner["uid"].string()};
  }
  return {};
}

Condition Condition::from_json(JsonView condition) {
  return {condition["type"].string(), condition["status"].text() == "True", condition["reason"].string(),
          condition["message"].string()};
}

JsonView find_condition(JsonView conditions, std::string_view type) {
  for (const JsonView condition : conditions.array()) {
    if (condition["type"].text() == type) return condition;
  }
  return {};
}

json::array conditions_to_json(const std::vector<Condition>& conditions, JsonView stored,
                               std::int64_t generation, Instant now) {
  constexpr std::size_t max_message_bytes = 16'384;  // Half of what the server takes.
  json::array list;
  for (const auto& condition : conditions) {
    const auto before = find_condition(stored, condition.type);
    const std::string_view status = condition.status ? "True" : "False";
    const auto since =
        before["status"].text() == status ? before["lastTransitionTime"].string() : format_time(now);
    list.push_back(json::object{{"type", condition.type},
                                {"status", status},
                                {"reason", condition.reason},
                                {"message", shorten(condition.message, max_message_bytes)},
                                {"observedGeneration", generation},
                                {"lastTransitionTime", since}});
  }
  return list;
}

std::string_view value_of(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view{} : found->second;
}

Instant time_of(JsonView time) {
  static Memo parsed(parse_time);
  return parsed(time.text()).value_or(Instant{});
}

std::vector<std::string> names_after(std::string_view prefix, const StringMap& map) {
  std::vector<std::string> names;
  for (auto item = map.lower_bound(prefix); item != map.end() && item->first.starts_with(prefix); ++item)
    names.push_back(item->first.substr(prefix.size()));
  return names;
}

Result<Duration> duration_in(std::string_view field, JsonView value, Duration otherwise) {
  if (!value) return otherwise;
  const auto duration = TRY(about(field, parse_duration(value.scalar())));
  if (duration < Duration::zero()) return invalid("{} must not be negative", field);
  return duration;
}

}  // namespace refit::model
