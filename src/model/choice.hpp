#pragma once

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/enums.hpp"

namespace refit::model {

// A misspelt word must never read as the default.
template <typename Enum>
[[nodiscard]] Result<Enum> choice_in(JsonView owner, std::string_view field, Enum otherwise) {
  if (!owner[field]) return otherwise;
  if (const auto chosen = parse_enum<Enum>(owner[field].text())) return *chosen;
  return invalid("{}: must be one of {}", field, join(spellings<Enum>, ", "));
}

}  // namespace refit::model
