#pragma once

#include <boost/json/value.hpp>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace refit {

namespace json = boost::json;

using StringMap = std::map<std::string, std::string, std::less<>>;

// Tells of each key whose value differs, with its new value or null.
template <typename Tell>
void each_difference(const StringMap& before, const StringMap& after, Tell tell) {
  auto old = before.begin();
  for (const auto& [key, value] : after) {
    int order = 1;
    for (; old != before.end() && (order = old->first.compare(key)) < 0; ++old) tell(old->first, nullptr);
    if (order != 0 || (old++)->second != value) tell(key, &value);
  }
  for (; old != before.end(); ++old) tell(old->first, nullptr);
}

inline constexpr std::size_t max_json_depth = 200;

[[nodiscard]] Result<json::value> parse_json(std::string_view text, json::storage_ptr storage = {});
// Without whitespace, members in the order of insertion.
[[nodiscard]] std::string to_text(const json::value& value);
[[nodiscard]] std::string to_text(const json::object& object);  // To become a value, it would be copied.
[[nodiscard]] json::object to_json(const StringMap& map);
[[nodiscard]] json::array to_json(const std::vector<std::string>& strings);

// The object at `path` below `root`, created where it is missing or is not an object.
json::object& object_at(json::object& root, std::initializer_list<std::string_view> path);
// Likewise an array.
json::array& array_at(json::object& parent, std::string_view member);

// RFC 7386: applies a merge patch, and makes the patch that turns `from` into `to`.
void apply_merge_patch(json::value& target, const json::value& patch);
[[nodiscard]] json::object make_merge_patch(const json::object& from, const json::object& to);

// Reads a value whose types a server has checked. Whatever is absent or of another type reads as empty,
// so `view["spec"]["taints"].items()` needs no tests on the way. It does not own the value.
class JsonView {
 public:
  JsonView() = default;
  JsonView(const json::value& value) : value_(&value) {}  // Implicit, as string_view is.

  [[nodiscard]] JsonView operator[](std::string_view key) const {
    return JsonView(is(json::kind::object) ? find(value_->get_object(), key) : nullptr);
  }
  // False when absent or null.
  explicit operator bool() const { return value_ != nullptr && !value_->is_null(); }

  [[nodiscard]] std::string_view text() const {
    return is(json::kind::string) ? std::string_view(value_->get_string()) : std::string_view();
  }
  [[nodiscard]] std::string string() const { return std::string(text()); }
  [[nodiscard]] bool boolean(bool otherwise = false) const;
  [[nodiscard]] std::optional<bool> optional_boolean() const {
    return is(json::kind::bool_) ? std::optional(value_->get_bool()) : std::nullopt;
  }
  [[nodiscard]] std::int64_t integer(std::int64_t otherwise = 0) const;
  [[nodiscard]] std::optional<std::int64_t> optional_integer() const;
  // A string as it is, or a number as it prints: for quantities and other int-or-string fields.
  [[nodiscard]] std::string scalar() const;
  [[nodiscard]] std::vector<std::string> strings() const;
  [[nodiscard]] StringMap string_map() const;
  [[nodiscard]] const json::object& object() const {
    return is(json::kind::object) ? value_->get_object() : no_object();
  }
  [[nodiscard]] const json::array& array() const {
    return is(json::kind::array) ? value_->get_array() : no_array();
  }
  [[nodiscard]] const json::value& value() const { return value_ != nullptr ? *value_ : null(); }
  [[nodiscard]] std::vector<JsonView> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonView>> members() const;

 private:
  explicit JsonView(const json::value* value) : value_(value) {}

  [[nodiscard]] bool is(json::kind kind) const { return value_ != nullptr && value_->kind() == kind; }
  [[nodiscard]] static const json::value* find(const json::object& object, std::string_view key);
  [[nodiscard]] static const json::object& no_object();
  [[nodiscard]] static const json::array& no_array();
  [[nodiscard]] static const json::value& null();

  const json::value* value_ = nullptr;
};

}  // namespace refit
