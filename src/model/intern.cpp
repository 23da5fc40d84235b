#include "model/intern.hpp"

#include <array>
#include <bit>

namespace refit::model {
namespace {

void append_counted(std::string& key, std::string_view text) {
  const auto size = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(text.size()));
  key.append(1, '"').append(size.data(), size.size()).append(text);
}

}  // namespace

void append_key(std::string& key, JsonView value) {
  if (value.value().is_string()) {
    append_counted(key, value.text());
  } else if (value.value().is_object()) {
    key += '{';
    for (const auto& member : value.object()) {
      append_counted(key, member.key());
      append_key(key, member.value());
    }
    key += '}';
  } else if (value.value().is_array()) {
    key += '[';
    for (const auto& item : value.array()) append_key(key, item);
    key += ']';
  } else {
    key += '=';
    if (value) key += value.value().is_int64() ? std::to_string(value.integer()) : to_text(value.value());
    key += ';';
  }
}

}  // namespace refit::model
