#pragma once

#include <string>
#include <vector>

#include "model/selector.hpp"
#include "sim/refusal.hpp"
#include "sim/store.hpp"

namespace refit::sim {

// A request's path and query, understood.
struct Route {
  struct FieldTerm {
    std::vector<std::string> path;
    std::string value;
    bool equal = true;
  };

  const Kind* kind = nullptr;
  std::string ns;
  std::string name;  // Empty for a collection.
  std::string subresource;
  StringMap query;
  model::Selector labels;
  std::vector<FieldTerm> fields;

  [[nodiscard]] std::string key() const { return object_key(ns, name); }
  [[nodiscard]] std::string_view parameter(std::string_view key) const;
  // 0 if it is absent or is not a number.
  [[nodiscard]] std::uint64_t number(std::string_view key) const;
  [[nodiscard]] bool is_watch() const { return parameter("watch") == "true" || parameter("watch") == "1"; }
  // By namespace and both selectors. False for an absent object.
  [[nodiscard]] bool selects(const Object& object) const;
  [[nodiscard]] std::vector<Object> select(const Store& store) const;
};

[[nodiscard]] Answer<Route> parse_route(const Store& store, std::string_view path);
[[nodiscard]] std::unexpected<Refusal> no_such_route();
// 0 if the text is not a number.
[[nodiscard]] std::uint64_t to_number(std::string_view text);

}  // namespace refit::sim
