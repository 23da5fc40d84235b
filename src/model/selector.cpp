#include "model/selector.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "base/text.hpp"
#include "model/sparse.hpp"

namespace refit::model {
namespace {

using Operator = Requirement::Operator;

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

Result<Selector> checked_selector(std::vector<Requirement> requirements) {
  for (auto& [key, op, values] : requirements) {
    if (!is_label_key(key)) return invalid("\"{}\" is not a label key", shorten(key, 80));
    if (op == Operator::Gt || op == Operator::Lt) {
      return invalid("key \"{}\": use In, NotIn, Exists or DoesNotExist", key);
    }
    for (const auto& value : values) {
      if (!is_label_value(value)) {
        return invalid("key \"{}\": \"{}\" is not a label value", key, shorten(value, 80));
      }
    }
    std::ranges::sort(values);
  }
  std::ranges::sort(requirements);
  return Selector{std::move(requirements)};
}

std::string term_of(const Requirement& requirement) {
  const auto& [key, op, values] = requirement;
  const auto list = join(values, ",");
  const bool single = values.size() == 1;
  switch (op) {
    case Operator::In: return single ? fmt::format("{}={}", key, list) : fmt::format("{} in ({})", key, list);
    case Operator::NotIn:
      return single ? fmt::format("{}!={}", key, list) : fmt::format("{} notin ({})", key, list);
    case Operator::Exists: return key;
    case Operator::DoesNotExist: return "!" + key;
    case Operator::Gt: return fmt::format("{}>{}", key, list);
    case Operator::Lt: return fmt::format("{}<{}", key, list);
  }
  std::unreachable();
}

}  // namespace

bool is_label_value(std::string_view value) {
  static const RE2 pattern("([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?");
  return RE2::FullMatch(value, pattern);
}

bool is_label_key(std::string_view key) {
  static const RE2 domain(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)");
  if (const auto slash = key.find('/'); slash != std::string_view::npos) {
    if (slash > 253 || !RE2::FullMatch(key.substr(0, slash), domain)) return false;
    key.remove_prefix(slash + 1);
  }
  return !key.empty() && is_label_value(key);
}

Result<Requirement> Requirement::from_json(JsonView expression) {
  const auto key = expression["key"].text();
  const auto name = expression["operator"].text();
  const auto found = parse_enum<Operator>(name);
  if (!found) {
    return invalid("key \"{}\": operator \"{}\" is not In, NotIn, Exists or DoesNotExist", shorten(key, 80),
                   shorten(name, 40));
  }
  Requirement requirement{std::string(key), *found, expression["values"].strings()};
  const bool takes_values = requirement.op != Operator::Exists && requirement.op != Operator::DoesNotExist;
  if (takes_values == requirement.values.empty()) {
    return invalid("key \"{}\": operator {} {}", shorten(key, 80), name,
                   takes_values ? "needs values" : "takes no values");
  }
  std::ranges::sort(requirement.values);
  return requirement;
}

bool Requirement::matches(const StringMap& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return op == Operator::NotIn || op == Operator::DoesNotExist;
  if (op == Operator::Exists || op == Operator::DoesNotExist) return op == Operator::Exists;
  if (op == Operator::In || op == Operator::NotIn) {
    return std::ranges::binary_search(values, label->second) == (op == Operator::In);
  }
  const auto actual = whole_number(label->second);
  const auto bound = whole_number(values.front());
  return actual && bound && (op == Operator::Gt ? *actual > *bound : *actual < *bound);
}

Result<Selector> Selector::from_json(JsonView selector) {
  std::vector<Requirement> all;
  for (const auto& [key, value] : selector["matchLabels"].members()) {
    all.push_back({std::string(key), Operator::In, {value.string()}});
  }
  for (const auto expression : selector["matchExpressions"].items()) {
    all.push_back(TRY(Requirement::from_json(expression)));
  }
  return checked_selector(std::move(all));
}

json::object Selector::to_json() const {
  json::array expressions;
  for (const auto& [key, op, values] : requirements) {
    json::object expression{{"key", key}, {"operator", name_of(op)}};
    put(expression, "values", refit::to_json(values));
    expressions.push_back(std::move(expression));
  }
  json::object selector;
  put(selector, "matchExpressions", std::move(expressions));
  return selector;
}

std::string Selector::text() const { return join(requirements | std::views::transform(term_of), ","); }

Result<Selector> Selector::parse(std::string_view text) {
  static const RE2 term(R"(\s*(?:!\s*([^\s,=!()]+)|([^\s,=!()]+))"
                        R"((?:\s*(==?|!=)\s*([^\s,=!()]*)|\s+(in|notin)\s*\(([^()]*)\))?)\s*(?:,|$))");
  std::vector<Requirement> all;
  for (re2::StringPiece rest(trim(text)); !rest.empty();) {
    std::string absent;
    std::string key;
    std::string sign;
    std::string value;
    std::string word;
    std::string list;
    if (!RE2::Consume(&rest, term, &absent, &key, &sign, &value, &word, &list)) {
      return invalid("\"{}\" is not a label selector such as a=b,c in (d,e)", shorten(text, 80));
    }
    if (!absent.empty()) {
      all.push_back({absent, Operator::DoesNotExist});
    } else if (!sign.empty()) {
      all.push_back({key, sign == "!=" ? Operator::NotIn : Operator::In, {value}});
    } else if (!word.empty()) {
      all.push_back({key, word == "in" ? Operator::In : Operator::NotIn});
      for (const auto item : split(list, ',')) all.back().values.emplace_back(trim(item));
    } else {
      all.push_back({key, Operator::Exists});
    }
  }
  return checked_selector(std::move(all));
}

bool Selector::matches(const StringMap& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& each) { return each.matches(labels); });
}

std::string matches_no_node(const Selector& selector) {
  if (selector.empty()) return "the cluster has no node";
  return fmt::format("the node selector \"{}\" matches no node", selector.text());
}

}  // namespace refit::model
