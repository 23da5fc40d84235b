#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/enums.hpp"
#include "model/meta.hpp"
#include "model/selector.hpp"

namespace refit::model {

struct Budget {
  std::optional<std::int64_t> percent;
  std::optional<std::int64_t> count;

  [[nodiscard]] static Budget from_json(JsonView budget);
  // How many of `nodes` may be worked on at once. Unset means all.
  [[nodiscard]] std::int64_t ceiling(std::int64_t nodes) const;

  bool operator==(const Budget&) const = default;
};

// From the safest to the boldest.
enum class Growth : std::uint8_t { Fixed, Linear, Exponential };
template <>
inline constexpr auto spellings<Growth> = spelled("fixed", "linear", "exponential");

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
  Selector selector;
  Budget budget;
  std::optional<Strategy> strategy;

  bool operator==(const Compartment&) const = default;
};

// Either API has them.
struct DeploymentPolicy : Meta {
  std::vector<Compartment> compartments;  // The default one comes last.
  bool reset_batch_state_on_completion = true;
  std::string problem;  // The first admission rule that it breaks. Empty if it is valid.

  [[nodiscard]] static DeploymentPolicy from_json(JsonView object);
};

// A policy's spec with the defaults of its strategies written out.
[[nodiscard]] json::object normal_policy_spec(JsonView spec);

}  // namespace refit::model
