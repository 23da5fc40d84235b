#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace refit::model {

// The taints that Kubernetes derives from a cordon and from the Ready condition.
inline constexpr std::string_view unschedulable_taint = "node.kubernetes.io/unschedulable";
inline constexpr std::string_view not_ready_taint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view unreachable_taint = "node.kubernetes.io/unreachable";

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::string time_added;  // Kept only so that a rewritten list loses nothing.

  [[nodiscard]] static Taint from_json(JsonView taint);
  // "key[=value]:effect"
  [[nodiscard]] static Result<Taint> parse(std::string_view text);

  [[nodiscard]] json::object to_json() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool same_as(const Taint& other) const { return key == other.key && effect == other.effect; }
  [[nodiscard]] bool is_default_runtime_required() const;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  std::string op;  // Empty means Equal.
  std::string value;
  std::string effect;

  [[nodiscard]] static Toleration from_json(JsonView toleration);
  [[nodiscard]] bool tolerates(const Taint& taint) const;

  bool operator==(const Toleration&) const = default;
};

[[nodiscard]] std::vector<Toleration> tolerations_from_json(JsonView list);
[[nodiscard]] bool tolerated(const Taint& taint, const std::vector<Toleration>& tolerations);

}  // namespace refit::model
