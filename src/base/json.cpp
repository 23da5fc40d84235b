#include "base/json.hpp"

#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <array>

namespace refit {
namespace {

void clamp_numbers(json::value& value) {
  constexpr double most = 1e308;
  if (auto* number = value.if_double()) *number = std::clamp(*number, -most, most);
  if (auto* array = value.if_array()) std::ranges::for_each(*array, clamp_numbers);
  if (auto* object = value.if_object()) {
    for (auto& member : *object) clamp_numbers(member.value());
  }
}

}  // namespace

Result<json::value> parse_json(std::string_view text, json::storage_ptr storage) {
  json::parse_options options;
  options.max_depth = max_json_depth;
  std::array<unsigned char, 4096> scratch;  // Spares most documents the parser's own allocations.
  json::parser parser(json::storage_ptr(), options, scratch.data(), scratch.size());
  parser.reset(std::move(storage));
  json::error_code error;
  const std::string_view read = text.substr(0, parser.write(text, error));
  if (!error) return parser.release();
  return invalid("not valid JSON ({} at line {}, column {})", error.message(),
                 std::ranges::count(read, '\n') + 1, read.substr(read.rfind('\n') + 1).size() + 1);
}

std::string to_text(const json::value& value) {
  std::string text = json::serialize(value);
  // Boost reads 1e999 as infinity, and writes that as a word that is no JSON.
  if (!text.contains("Infinity")) return text;
  json::value finite = value;
  clamp_numbers(finite);
  return json::serialize(finite);
}

std::string to_text(const json::object& object) {
  std::string text = json::serialize(object);
  if (text.contains("Infinity")) return to_text(json::value(object));
  return text;
}

json::object to_json(const StringMap& map) {
  json::object object(map.size());
  for (const auto& [key, value] : map) object[key] = value;
  return object;
}

json::array to_json(const std::vector<std::string>& strings) {
  json::array array;
  for (const auto& string : strings) array.emplace_back(string);
  return array;
}

json::object& object_at(json::object& root, std::initializer_list<std::string_view> path) {
  json::object* object = &root;
  for (const auto key : path) {
    // Boost's operator[] may move all the members even if it finds the key, and callers keep references.
    json::value* found = object->if_contains(key);
    json::value& member = found != nullptr ? *found : (*object)[key];
    object = member.is_object() ? &member.get_object() : &member.emplace_object();
  }
  return *object;
}

json::array& array_at(json::object& parent, std::string_view member) {
  json::value& value = parent[member];
  return value.is_array() ? value.get_array() : value.emplace_array();
}

void apply_merge_patch(json::value& target, const json::value& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  json::object& object = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& member : patch.get_object()) {
    if (member.value().is_null()) {
      object.erase(member.key());
    } else {
      apply_merge_patch(object[member.key()], member.value());
    }
  }
}

json::object make_merge_patch(const json::object& from, const json::object& to) {
  json::object patch;
  for (const auto& member : from) {
    if (!to.contains(member.key())) patch[member.key()] = nullptr;
  }
  for (const auto& member : to) {
    const json::value* old = from.if_contains(member.key());
    if (old != nullptr && *old == member.value()) continue;
    if (old != nullptr && old->is_object() && member.value().is_object()) {
      patch[member.key()] = make_merge_patch(old->get_object(), member.value().get_object());
    } else {
      patch[member.key()] = member.value();
    }
  }
  return patch;
}

bool JsonView::boolean(bool otherwise) const { return value().is_bool() ? value().get_bool() : otherwise; }

std::int64_t JsonView::integer(std::int64_t otherwise) const {
  return optional_integer().value_or(otherwise);
}

std::optional<std::int64_t> JsonView::optional_integer() const {
  if (!value().is_number()) return std::nullopt;
  json::error_code error;
  const auto number = value().to_number<std::int64_t>(error);
  return error ? std::nullopt : std::optional(number);
}

std::string JsonView::scalar() const {
  if (value().is_double()) return fmt::format("{}", value().get_double());
  return value().is_number() ? to_text(value()) : string();
}

std::vector<std::string> JsonView::strings() const {
  std::vector<std::string> strings;
  for (const JsonView item : array()) strings.push_back(item.string());
  return strings;
}

StringMap JsonView::string_map() const {
  StringMap map;
  for (const auto& member : object()) {
    map.emplace_hint(map.end(), std::string_view(member.key()), JsonView(member.value()).text());
  }
  return map;
}

// Decoding is mostly this. Boost calls memcmp for each key of the same length, and most of those differ at
// once.
const json::value* JsonView::find(const json::object& object, std::string_view key) {
  constexpr std::size_t few = 18;  // With more, Boost has a hash table.
  if (object.size() > few || key.empty()) return object.if_contains(key);
  for (const auto& member : object) {
    const std::string_view its = member.key();
    if (its.size() == key.size() && its.back() == key.back() && its == key) return &member.value();
  }
  return nullptr;
}

const json::object& JsonView::no_object() {
  static const json::object empty;
  return empty;
}

const json::array& JsonView::no_array() {
  static const json::array empty;
  return empty;
}

const json::value& JsonView::null() {
  static const json::value none;
  return none;
}

std::vector<JsonView> JsonView::items() const { return {array().begin(), array().end()}; }

std::vector<std::pair<std::string_view, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  members.reserve(object().size());
  for (const auto& member : object()) members.emplace_back(member.key(), member.value());
  return members;
}

}  // namespace refit
