#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "model/enums.hpp"

namespace refit::model {

struct Requirement {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;  // Sorted.

  // An item of matchExpressions. Gt and Lt belong to node affinity alone.
  [[nodiscard]] static Result<Requirement> from_json(JsonView expression);
  [[nodiscard]] bool matches(const StringMap& labels) const;

  auto operator<=>(const Requirement&) const = default;
};

template <>
inline constexpr auto spellings<Requirement::Operator> =
    spelled("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt");

// A label selector. With no requirements it matches everything.
struct Selector {
  std::vector<Requirement> requirements;  // Sorted, so that equal selectors compare equal.

  // A LabelSelector object. Null reads as empty: where that means "nothing", the caller checks.
  [[nodiscard]] static Result<Selector> from_json(JsonView selector);
  // The text form: "a=b,c!=d,e,!f,g in (h,i)".
  [[nodiscard]] static Result<Selector> parse(std::string_view text);

  [[nodiscard]] json::object to_json() const;
  // The form that parse() reads.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool uses(std::string_view key) const {
    return std::ranges::count(requirements, key, &Requirement::key) > 0;
  }
  [[nodiscard]] bool empty() const { return requirements.empty(); }
  [[nodiscard]] bool matches(const StringMap& labels) const;

  bool operator==(const Selector&) const = default;
};

// What status and commands say of a node selector that selects nothing. It is quoted, so that a typo shows.
[[nodiscard]] std::string matches_no_node(const Selector& selector);

[[nodiscard]] bool is_label_key(std::string_view key);
[[nodiscard]] bool is_label_value(std::string_view value);

}  // namespace refit::model
