#pragma once

#include <string>

#include "base/json.hpp"
#include "base/time.hpp"
#include "model/enums.hpp"

namespace refit::model {

// A PromQL query that must return nothing for a hold to begin.
struct HealthCheck {
  std::string name;
  std::string url;  // Without a final slash.
  std::string query;
  Duration interval = 30s;
  std::string secret;  // In the operator's namespace. Empty if it needs none.

  [[nodiscard]] static Result<HealthCheck> from_json(JsonView check);
  bool operator==(const HealthCheck&) const = default;
};

enum class Health : std::uint8_t { Pending, Quiet, Firing, Failing };
template <>
inline constexpr auto spellings<Health> = spelled("Pending", "Quiet", "Firing", "Failing");

struct HealthReport {
  Health state = Health::Pending;
  std::string message;  // The series, or the error.

  bool operator==(const HealthReport&) const = default;
};

// By the answer of Prometheus' /api/v1/query. Nothing else of its body is repeated.
[[nodiscard]] HealthReport judge_query(int http_status, std::string_view body);

}  // namespace refit::model
