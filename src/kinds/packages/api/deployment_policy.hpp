#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/enums.hpp"
#include "model/maintenance_policy.hpp"
#include "model/selector.hpp"

namespace refit::packages {

// From the safest to the boldest.
enum class Growth : std::uint8_t { Fixed, Linear, Exponential };

struct Strategy {
  Growth growth = Growth::Fixed;
  std::int64_t initial_batch = 1;
  std::int64_t batch_threshold = 100;
  std::optional<std::int64_t> failure_threshold;
  std::int64_t safety_limit = 50;
  std::int64_t delta = 1;
  std::int64_t growth_factor = 2;

  bool operator==(const Strategy&) const = default;
};

struct Compartment {
  std::string name;
  model::Selector selector;
  model::Budget budget;
  std::optional<Strategy> strategy;

  bool operator==(const Compartment&) const = default;
};

// Either API has them.
struct DeploymentPolicy : model::Meta {
  std::vector<Compartment> compartments;  // The default one comes last.
  bool reset_batch_state_on_completion = true;
  std::string problem;  // The first admission rule that it breaks. Empty if it is valid.

  [[nodiscard]] static DeploymentPolicy from_json(JsonView object);
};

// A policy's spec with the defaults of its strategies written out.
[[nodiscard]] json::object normal_policy_spec(JsonView spec);

}  // namespace refit::packages

template <>
inline constexpr auto refit::model::spellings<refit::packages::Growth> =
    refit::model::spelled("fixed", "linear", "exponential");
