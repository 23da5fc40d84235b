#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "model/shared.hpp"

namespace refit::model {

// Appends a text that only an equal value, with its members in the same order, gives. Quicker than JSON.
void append_key(std::string& key, JsonView value);

// For a value that is decoded from `sources` and `context` alone. If all are absent, it is the empty value.
template <typename Make, typename Value = std::invoke_result_t<Make>>
[[nodiscard]] Shared<Value> intern_decoded(std::initializer_list<JsonView> sources, Make make,
                                           std::string_view context = {}) {
  std::string key;
  bool present = false;
  for (const auto source : sources) {
    append_key(key, source);
    present = present || source;
  }
  return present ? Shared<Value>::interned(std::move(key.append(context)), make) : Shared<Value>();
}

}  // namespace refit::model
