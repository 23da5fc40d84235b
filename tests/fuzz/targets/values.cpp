// Parsers of one short value. An input holds a value on each line.

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/quantity.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/version.hpp"
#include "kinds/packages/api/package.hpp"
#include "model/selector.hpp"
#include "targets.hpp"

namespace refit::fuzz {
namespace {

// The first few, since laws are checked among all of them.
std::vector<std::string> lines_of(std::string_view input) {
  const auto lines = split(input.substr(0, input.size() - (input.ends_with('\n') ? 1 : 0)), '\n');
  return {lines.begin(), lines.begin() + std::min<std::ptrdiff_t>(std::ssize(lines), 6)};
}

bool on_each_line(std::string_view input, bool (*check)(const std::string&)) {
  const auto lines = lines_of(input);
  return std::ranges::count_if(lines, check) == std::ssize(lines);
}

// The same sum in floating point, by the C library.
long double approximate_units(const std::string& number, const std::string& suffix) {
  const auto read = [&](const std::string& exponent) {
    return strtold((number + exponent).c_str(), nullptr);
  };
  if (suffix.ends_with('i'))
    return std::ldexp(read(""), 10 * static_cast<int>(std::string_view(" KMGTPE").find(suffix[0])));
  if (suffix.size() != 1) return read(suffix);
  return read(fmt::format("e{}", 3 * static_cast<int>(std::string_view("num kMGTPE").find(suffix[0])) - 9));
}

bool check_quantity(const std::string& text) {
  static const RE2 grammar(R"(([-+]?(?:\d+\.?\d*|\.\d+))([KMGTPE]i|[numkMGTPE]|[eE]([-+]?\d+)|))");
  std::string number;
  std::string suffix;
  std::string exponent;
  const bool well_formed = RE2::FullMatch(text, grammar, &number, &suffix, &exponent);
  const auto parsed = parse_quantity(text);
  if (!accepted(parsed)) {
    require(!well_formed || std::abs(strtod(exponent.c_str(), nullptr)) > INT16_MAX);
    return false;
  }
  require(well_formed);
  const long double expected =
      std::clamp<long double>(approximate_units(number, suffix), -INT64_MAX, INT64_MAX);
  require(std::abs(static_cast<long double>(parsed->nanos) / 1e9L - expected) <=
          1e-9L + std::abs(expected) * 1e-17L);
  require(parse_quantity(fmt::format("{}", parsed->units())).value().units() == parsed->units());
  require(parse_quantity(fmt::format("{}m", parsed->millis())).value().millis() == parsed->millis());
  return true;
}

bool check_duration(const std::string& text) {
  static const RE2 grammar(R"([-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+))");
  static const RE2 may_overflow(R"(\d{6})");
  const bool well_formed = RE2::FullMatch(text, grammar);
  const auto parsed = parse_duration(text);
  if (!accepted(parsed)) {
    require(!well_formed || text.size() > 100 || RE2::PartialMatch(text, may_overflow));
    return false;
  }
  require(well_formed);
  if (std::chrono::abs(*parsed) < std::chrono::years(292))
    require(parse_duration(fmt::format("{}ms", parsed->count())) == *parsed);
  if (*parsed >= 0s && *parsed < 24h) {
    const Duration shown = parse_duration(format_duration(*parsed)).value();
    require(shown <= *parsed && *parsed - shown < 1min);
  }
  return true;
}

bool check_timestamp(const std::string& text) {
  static const RE2 kubernetes_form(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)");
  const auto parsed = parse_time(text);
  if (!parsed) return false;
  const std::string written = format_time(*parsed);
  require(RE2::FullMatch(written, kubernetes_form));
  require(parse_time(written) == std::chrono::floor<std::chrono::seconds>(*parsed));
  return true;
}

bool check_selector(const std::string& text) {
  using Operator = model::Requirement::Operator;
  const auto parsed = model::Selector::parse(text);
  if (!accepted(parsed)) return false;
  std::vector<std::string> terms;
  json::array expressions;
  for (const auto& [key, op, values] : parsed->requirements) {
    const bool positive = op == Operator::In || op == Operator::Exists;
    const char* name = values.empty() ? (positive ? "Exists" : "DoesNotExist") : (positive ? "In" : "NotIn");
    terms.push_back(values.empty() ? (positive ? key : "!" + key)
                                   : fmt::format("{} {} ({})", key, lower_case(name), join(values, ",")));
    expressions.push_back(json::object{{"key", key}, {"operator", name}, {"values", to_json(values)}});
    const auto alone = model::Selector::parse(terms.back()).value();
    require(alone.matches({{key, values.empty() ? "any" : values.back()}}) == positive);
    require(alone.matches({}) != positive);
  }
  require(model::Selector::parse(join(terms, ",")) == *parsed);
  require(model::Selector::from_json(json::value(json::object{{"matchExpressions", expressions}})) ==
          *parsed);
  return true;
}

}  // namespace

bool version(std::string_view input) {
  static const RE2 grammar(fmt::format(R"(v?{0}(\.{0}(\.{0}(-{1}(\.{1})*)?(\+{2}(\.{2})*)?)?)?)",
                                       R"((?:0|[1-9]\d*))", R"((?:0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*))",
                                       "[0-9A-Za-z-]+"));
  const auto lines = lines_of(input);
  std::vector<Version> versions;
  for (const std::string& text : lines) {
    const auto parsed = Version::parse(text);
    require(parsed.has_value() == RE2::FullMatch(text, grammar));
    if (!parsed) continue;
    const std::string without_build = text.substr(0, text.find('+'));
    require(Version::parse(without_build) == parsed);
    require(version_less(text, without_build.substr(0, text.find('-'))) == without_build.contains('-'));
    versions.push_back(*parsed);
  }
  for (const Version& a : versions) {
    for (const Version& b : versions) {
      require((a <=> b) == 0 <=> (b <=> a));
      for (const Version& c : versions) require(!(a <= b && b <= c) || a <= c);
    }
  }
  return versions.size() == lines.size();
}

bool quantity(std::string_view input) { return on_each_line(input, check_quantity); }
bool duration(std::string_view input) { return on_each_line(input, check_duration); }
bool timestamp(std::string_view input) { return on_each_line(input, check_timestamp); }
bool selector(std::string_view input) { return on_each_line(input, check_selector); }

// The first line is the pattern, and the last is the key.
bool glob(std::string_view input) {
  const auto lines = lines_of(input);
  const std::string& pattern = lines.front();
  const std::string& key = lines.back();
  // No other key or pattern passes validation.
  static const RE2 config_key("[-._a-zA-Z0-9]{1,253}");
  if (!RE2::FullMatch(key, config_key) || pattern.size() > 1024 || pattern.contains('\0')) return false;
  const bool matches = packages::glob_matches(pattern, key);
  require(!matches || packages::glob_matches("*" + pattern, "a" + key));
  if (pattern.find_first_of("[\\") != std::string::npos) return matches;
  std::string expression;
  for (const char c : pattern) expression += c == '*' ? ".*" : c == '?' ? "." : RE2::QuoteMeta({&c, 1});
  require(matches == RE2::FullMatch(key, RE2(expression, RE2::Latin1)));
  return matches;
}

}  // namespace refit::fuzz
