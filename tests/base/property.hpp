#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <sstream>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace refit::test {

using testing::ElementsAre;
using testing::HasSubstr;

// Tries a RapidCheck property on the same few hundred cases every time.
template <typename Property>
void expect_always(Property property) {
  const rc::detail::TestParams parameters = [] {
    rc::detail::TestParams chosen;
    chosen.seed = 1;
    chosen.maxSuccess = 300;
    return chosen;
  }();
  const auto result = rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata(), parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

// These draw a value, inside a property.

inline int any_below(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }

inline std::string any_text_from(const std::vector<std::string>& pieces, int most) {
  std::string text;
  for (int count = any_below(most + 1); count > 0; --count) text += *rc::gen::elementOf(pieces);
  return text;
}

// Often what YAML would take for another type, or for syntax.
inline std::string any_awkward_text() {
  return any_text_from(
      {"0", "1",  "9", ".",  "_",  "-",  "+", "e",  "x",  "b", "no", "null", "~",    ":",
       " ", "\n", "#", "\t", "\r", "\"", "'", "\\", "<<", "&", "é",  "😀",   "\x01", "\u0085"},
      4);
}

inline json::object any_object(int depth);

// Never null, which a merge patch cannot carry.
inline json::value any_value(int depth) {
  switch (any_below(depth > 0 ? 6 : 4)) {
    case 0: return any_below(2) == 0;
    case 1: return *rc::gen::arbitrary<std::int64_t>();
    case 2: return any_below(100) + 0.25;
    case 3: return json::value(any_awkward_text());
    case 4: return json::array(any_below(3), any_value(depth - 1));
    default: return any_object(depth - 1);
  }
}

inline json::object any_object(int depth) {
  json::object object;
  for (int count = any_below(4); count > 0; --count) {
    const std::string key = any_below(2) == 0 ? "shared" : any_awkward_text();
    object[key] = any_value(depth);
  }
  return object;
}

inline json::value parsed(std::string_view text) { return parse_json(text).value(); }

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

}  // namespace refit::test
