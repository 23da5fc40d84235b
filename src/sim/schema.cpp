#include "sim/schema.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"

namespace refit::sim {
namespace {

Result<> check_field(JsonView value, JsonView schema, const std::string& path);

std::string quoted_value(JsonView value) { return shorten(to_text(value.value()), 60); }

Result<> check_type(const json::value& value, JsonView schema, const std::string& path) {
  const auto type = schema["type"].text();
  const auto require = [&](bool holds, std::string_view wanted) -> Result<> {
    if (holds) return {};
    return invalid("{}: {} must be {}", path, quoted_value(value), wanted);
  };
  if (schema["x-kubernetes-int-or-string"].boolean()) {
    return require(value.is_int64() || value.is_string(), "a whole number or a string");
  }
  if (type == "string") return require(value.is_string(), "a string; put it in quotes");
  if (type == "integer") return require(value.is_int64(), "a whole number, without quotes");
  if (type == "boolean") return require(value.is_bool(), "true or false, without quotes");
  if (type == "array") return require(value.is_array(), "a list");
  return require(type != "object" || value.is_object(), "a map");
}

Result<> check_scalar(JsonView value, JsonView schema, const std::string& path) {
  const json::array& choices = schema["enum"].array();
  if (!choices.empty() && std::ranges::find(choices, value.value()) == choices.end()) {
    return invalid("{}: {} must be one of {}", path, quoted_value(value), to_text(schema["enum"].value()));
  }
  if (const auto number = value.optional_integer()) {
    if (*number < schema["minimum"].integer(*number))
      return invalid("{}: {} must be at least {}", path, *number, schema["minimum"].integer());
    if (*number > schema["maximum"].integer(*number))
      return invalid("{}: {} must be at most {}", path, *number, schema["maximum"].integer());
  }
  const std::string pattern = schema["pattern"].string();
  if (value.value().is_string() && !pattern.empty() && !RE2::PartialMatch(value.string(), pattern)) {
    return invalid("{}: {} must match {}", path, quoted_value(value), pattern);
  }
  return {};
}

Result<> check_members(JsonView object, JsonView schema, const std::string& path) {
  const auto path_of = [&](std::string_view key) {
    return fmt::format("{}{}{}", path, path.empty() ? "" : ".", shorten(key, 80));
  };
  const JsonView properties = schema["properties"];
  for (const auto& [key, member] : object.members()) {
    if (path.empty() && (key == "metadata" || key == "status")) continue;
    const JsonView rule = properties[key] ? properties[key] : schema["additionalProperties"];
    if (rule) {
      if (member) TRY(check_field(member, rule, path_of(key)));
    } else if (!schema["x-kubernetes-preserve-unknown-fields"].boolean()) {
      std::vector<std::string_view> known;
      for (const auto& property : properties.members()) known.push_back(property.first);
      return invalid("{}: unknown field; the fields here are {}", path_of(key), join(known, ", "));
    }
  }
  for (const JsonView key : schema["required"].array()) {
    if (!object[key.text()] && !properties[key.text()]["default"])
      return invalid("{} is required", path_of(key.text()));
  }
  return {};
}

Result<> check_field(JsonView value, JsonView schema, const std::string& path) {
  TRY(check_type(value.value(), schema, path));
  if (value.value().is_object()) return check_members(value, schema, path);
  std::size_t index = 0;
  for (const JsonView item : value.array()) {
    TRY(check_field(item, schema["items"], fmt::format("{}[{}]", path, index++)));
  }
  return check_scalar(value, schema, path);
}

void conform_value(json::value& value, JsonView schema);

void conform_members(json::object& object, JsonView schema, bool is_root) {
  const JsonView properties = schema["properties"];
  const bool keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"].boolean();
  std::vector<std::string> dropped;
  for (auto& member : object) {
    const std::string_view key = member.key();
    if (is_root && (key == "metadata" || key == "apiVersion" || key == "kind")) continue;
    const JsonView rule = properties[key] ? properties[key] : schema["additionalProperties"];
    if (rule ? member.value().is_null() && !rule["nullable"].boolean() : !keeps_unknown) {
      dropped.emplace_back(key);
    } else if (rule) {
      conform_value(member.value(), rule);
    }
  }
  for (const auto& key : dropped) object.erase(key);
  for (const auto& property : properties.object()) {
    const JsonView fallback = JsonView(property.value())["default"];
    if (fallback && !object.contains(property.key())) {
      conform_value(object[property.key()] = fallback.value(), property.value());
    }
  }
}

void conform_value(json::value& value, JsonView schema) {
  if (value.is_object()) conform_members(value.get_object(), schema, false);
  if (value.is_array()) {
    for (json::value& item : value.get_array()) conform_value(item, schema["items"]);
  }
}

}  // namespace

Result<> check_against_schema(JsonView object, JsonView schema) { return check_members(object, schema, ""); }

void conform_to_schema(json::object& object, JsonView schema) { conform_members(object, schema, true); }

}  // namespace refit::sim
