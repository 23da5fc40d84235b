#include "cli/forecast/bounds.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/output.hpp"

namespace refit::cli {
namespace {

// `keyword` is what follows "min" and "max" in the schema.
Result<> check_size(std::size_t size, std::string_view noun, JsonView schema, std::string_view keyword) {
  const auto least = schema[fmt::format("min{}", keyword)].integer();
  const auto most = schema[fmt::format("max{}", keyword)].optional_integer();
  if (std::cmp_less(size, least)) return invalid("has {}, and needs at least {}", counted(size, noun), least);
  if (most && std::cmp_greater(size, *most))
    return invalid("has {}, and may have at most {}", counted(size, noun), *most);
  return {};
}

Result<> check_repeats(JsonView list, JsonView schema) {
  const auto type = schema["x-kubernetes-list-type"].text();
  if (type != "set" && type != "map") return {};
  std::set<std::string> seen;
  for (const JsonView item : list.array()) {
    json::object keys;
    for (const auto& key : schema["x-kubernetes-list-map-keys"].strings()) keys[key] = item[key].value();
    const std::string identity = type == "set" ? to_text(item.value()) : to_text(keys);
    if (!seen.insert(identity).second) return invalid("has {} twice", shorten(identity, 60));
  }
  return {};
}

Result<> check_own_bounds(JsonView value, JsonView schema) {
  if (value.value().is_object()) return check_size(value.object().size(), "key", schema, "Properties");
  if (value.value().is_array()) {
    TRY(check_size(value.array().size(), "item", schema, "Items"));
    return check_repeats(value, schema);
  }
  if (!value.value().is_string()) return {};
  const auto characters =
      std::ranges::count_if(value.text(), [](char byte) { return (byte & 0xC0) != 0x80; });
  return check_size(static_cast<std::size_t>(characters), "character", schema, "Length");
}

}  // namespace

Result<> check_bounds(JsonView value, JsonView schema, const std::string& path) {
  if (!schema) return {};
  TRY(about(path, check_own_bounds(value, schema)));
  for (const auto& [key, member] : value.members()) {
    const JsonView rule = schema["properties"][key];
    TRY(check_bounds(member, rule ? rule : schema["additionalProperties"],
                     fmt::format("{}.{}", path, shorten(key, 80))));
  }
  std::size_t index = 0;
  for (const JsonView item : value.array())
    TRY(check_bounds(item, schema["items"], fmt::format("{}[{}]", path, index++)));
  return {};
}

}  // namespace refit::cli
