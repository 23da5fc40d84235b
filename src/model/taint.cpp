#include "model/taint.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.hpp"
#include "model/names.hpp"
#include "model/selector.hpp"

namespace refit::model {
namespace {

// Kubernetes takes a number only in its one plain spelling, so "0950" is none.
std::optional<std::int64_t> plain_integer(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

}  // namespace

Taint Taint::from_json(JsonView taint) {
  return {taint["key"].string(), taint["value"].string(), taint["effect"].string(),
          taint["timeAdded"].string()};
}

Result<Taint> Taint::parse(std::string_view text) {
  const auto halves = split(text, ':');
  const auto pair = split(halves.front(), '=');
  if (halves.size() != 2 || pair.size() > 2 || !is_label_key(pair.front()) ||
      (pair.size() == 2 && !is_label_value(pair.back()))) {
    return invalid("\"{}\" is not a taint: write key=value:effect or key:effect", shorten(text, 120));
  }
  const auto kind = halves.back();
  if (kind != "NoSchedule" && kind != "PreferNoSchedule" && kind != "NoExecute") {
    return invalid("effect \"{}\" is not NoSchedule, PreferNoSchedule or NoExecute", shorten(kind, 40));
  }
  return Taint{std::string(pair.front()), pair.size() == 2 ? std::string(pair.back()) : "",
               std::string(kind)};
}

json::object Taint::to_json() const {
  json::object taint{{"key", key}, {"effect", effect}};
  if (!value.empty()) taint["value"] = value;
  if (!time_added.empty()) taint["timeAdded"] = time_added;
  return taint;
}

bool Taint::is_default_runtime_required() const {
  return std::ranges::count(apis, key, &Api::group) > 0 && value == "runtime-required" &&
         effect == "NoSchedule";
}

std::string Taint::text() const {
  return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, effect);
}

Toleration Toleration::from_json(JsonView toleration) {
  return {toleration["key"].string(), toleration["operator"].string(), toleration["value"].string(),
          toleration["effect"].string()};
}

bool Toleration::tolerates(const Taint& taint) const {
  if (!effect.empty() && effect != taint.effect) return false;
  if (!key.empty() && key != taint.key) return false;
  if (op == "Gt" || op == "Lt") {
    const auto actual = plain_integer(taint.value);
    const auto bound = plain_integer(value);
    return actual && bound && (op == "Gt" ? *actual > *bound : *actual < *bound);
  }
  return op == "Exists" || ((op.empty() || op == "Equal") && value == taint.value);
}

std::vector<Toleration> tolerations_from_json(JsonView list) {
  std::vector<Toleration> tolerations;
  tolerations.reserve(list.array().size());
  for (const auto& item : list.array()) tolerations.push_back(Toleration::from_json(item));
  return tolerations;
}

bool tolerated(const Taint& taint, const std::vector<Toleration>& tolerations) {
  return std::ranges::any_of(tolerations, [&](const Toleration& each) { return each.tolerates(taint); });
}

}  // namespace refit::model
