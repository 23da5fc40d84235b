#include "kinds/packages/api/node_state.hpp"

#include <algorithm>
#include <limits>

#include "base/memo.hpp"
#include "base/text.hpp"

namespace refit::packages {
namespace {

constexpr auto text_members = model::spelled("name", "version", "image", "containerSHA", "stage", "state");
constexpr std::string_view preflight_stage = "preflight";

json::object extra_members(JsonView entry) {
  json::object extra;
  for (const auto& member : entry.object()) {
    if (member.key() != "restarts" && std::ranges::count(text_members, std::string_view(member.key())) == 0)
      extra[member.key()] = member.value();
  }
  return extra;
}

Result<Entry> parse_entry(JsonView value) {
  if (!value.value().is_object()) return invalid("is not an object");
  for (const std::string_view member : text_members) {
    if (value[member] && !value[member].value().is_string()) return invalid("{} is not a string", member);
  }
  const auto restarts = value["restarts"] ? value["restarts"].optional_integer() : 0;
  if (!restarts || *restarts < 0 || *restarts > std::numeric_limits<std::int32_t>::max()) {
    return invalid("restarts is not a count");
  }
  const bool at_preflight = value["stage"].text() == preflight_stage;
  const auto stage =
      at_preflight ? model::Stage::Apply : model::parse_enum<model::Stage>(value["stage"].text());
  if (!stage) return invalid("stage must be one of {}", join(model::spellings<model::Stage>, ", "));
  const auto state = value["state"].text().empty() ? model::State::Unknown
                                                   : model::parse_enum<model::State>(value["state"].text());
  if (!state) return invalid("state must be one of {}", join(model::spellings<model::State>, ", "));
  return Entry{value["name"].string(),
               value["version"].string(),
               value["image"].string(),
               value["containerSHA"].string(),
               *stage,
               *state,
               *restarts,
               at_preflight,
               extra_members(value)};
}

}  // namespace

bool Entry::needs_artifact() const {
  return at_preflight || std::ranges::any_of(extra, [](const auto& member) {
           return lower_case(member.key()).contains("artifact");
         });
}

std::string entry_key(std::string_view package, std::string_view version) {
  std::string key(package);
  key += entry_key_separator;
  key += version;
  return key;
}

bool has_package(const NodeState& state, std::string_view package) {
  return std::ranges::any_of(state, [&](const auto& item) { return item.second.name == package; });
}

Result<NodeState> parse_node_state(std::string_view text) {
  const auto document = TRY(parse_json(text));
  if (!document.is_object() && !document.is_null()) return invalid("is not a JSON object");
  NodeState state;
  for (const auto& [key, value] : JsonView(document).members()) {
    auto entry = parse_entry(value);
    if (entry && entry->image.empty() && key == entry->name)
      entry = invalid("is from before Skyhook 0.5; let upstream's operator migrate it, or reset the node");
    if (!entry) return invalid("entry \"{}\": {}", shorten(key, 80), entry.error().message);
    state.emplace(key, std::move(*entry));
  }
  return state;
}

Result<NodeState> node_state_of(const StringMap& annotations, std::string_view key) {
  const auto found = annotations.find(key);
  if (found == annotations.end()) return NodeState{};
  static Memo parsed(parse_node_state);
  return parsed(found->second);
}

json::object node_state_to_json(const NodeState& state) {
  json::object all;
  for (const auto& [key, entry] : state) {
    auto& one = all[key].emplace_object();
    one["name"] = entry.name;
    one["version"] = entry.version;
    one["image"] = entry.image;
    if (!entry.container_sha.empty()) one["containerSHA"] = entry.container_sha;
    one["stage"] = entry.at_preflight ? preflight_stage : model::name_of(entry.stage);
    one["state"] = model::name_of(entry.state);
    if (entry.restarts != 0) one["restarts"] = entry.restarts;
    one.insert(entry.extra.begin(), entry.extra.end());
  }
  return all;
}

json::object node_state_for_status(NodeState state) {
  std::erase_if(state, [](const auto& item) { return item.second.at_preflight; });
  for (auto& item : state) item.second.extra.clear();
  return node_state_to_json(state);
}

}  // namespace refit::packages
