#include "base/setting.hpp"

#include <re2/re2.h>

namespace refit::setting {

Reader into(std::string& target, TextForm form) {
  return [&target, form](const std::string& value) -> Result<> {
    if (!RE2::FullMatch(value, form.pattern))
      return invalid("\"{}\" is not {}", shorten(value, 80), form.description);
    target = value;
    return {};
  };
}

Reader or_empty(Reader read) {
  return
      [read = std::move(read)](const std::string& value) { return value.empty() ? Result<>() : read(value); };
}

Reader into(bool& target) {
  return one_of(target,
                {{"true", true}, {"t", true}, {"1", true}, {"false", false}, {"f", false}, {"0", false}},
                "true or false");
}

Reader into(Duration& target, Duration least) {
  return [&target, least](const std::string& value) -> Result<> {
    target = TRY(parse_duration(value));
    if (target < least) return invalid("\"{}\" is below the minimum of {}", value, format_duration(least));
    return {};
  };
}

Reader into(std::int64_t& target) {
  return [&target](const std::string& value) -> Result<> {
    if (!RE2::FullMatch(value, R"((\d{1,9}))", &target))
      return invalid("\"{}\" is not a number from 0 up", shorten(value, 80));
    return {};
  };
}

}  // namespace refit::setting
