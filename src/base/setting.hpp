#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "base/text.hpp"
#include "base/time.hpp"

// A setting that comes from a variable or from the flag of the same name, and readers for its value.
namespace refit::setting {

// Checks a value, and stores it.
using Reader = std::function<Result<>(const std::string&)>;

struct Setting {
  std::string variable;
  std::string fallback;
  std::string_view help;
  Reader read;
  bool has_variable = true;

  [[nodiscard]] std::string flag() const {
    std::string text = "--" + lower_case(variable);
    std::ranges::replace(text, '_', '-');
    return text;
  }
  [[nodiscard]] bool is_switch() const { return fallback == "true" || fallback == "false"; }
};

struct TextForm {
  const char* pattern;
  std::string_view description;
};

inline constexpr TextForm any_text{"(?s).*", "text"};
inline constexpr TextForm dns_label{"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?",
                                    "a name of 1 to 63 lower-case letters, digits and hyphens"};
inline constexpr TextForm object_name{"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?",
                                      "one name of lower-case letters, digits, hyphens and dots"};
inline constexpr TextForm image_reference{R"(\S+:[^\s/]+)",
                                          "an image with a tag or digest, such as example.com/image:1.0"};
inline constexpr TextForm absolute_path{R"(/[^[:cntrl:]]*)", "a path that starts with /"};

[[nodiscard]] Reader into(std::string& target, TextForm form);
[[nodiscard]] Reader into(bool& target);
[[nodiscard]] Reader into(Duration& target, Duration least = {});
[[nodiscard]] Reader into(std::int64_t& target);
[[nodiscard]] Reader or_empty(Reader read);

template <typename T>
Reader one_of(T& target, std::map<std::string_view, T> choices, std::string_view advice) {
  return [&target, choices = std::move(choices), advice](const std::string& value) -> Result<> {
    const auto found = choices.find(lower_case(value));
    if (found == choices.end()) return invalid("\"{}\" is not {}", shorten(value, 80), advice);
    target = found->second;
    return {};
  };
}

}  // namespace refit::setting
