#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "base/quantity.hpp"

namespace refit::model {

// In billionths of the resource's unit. No sum of quantities that a cluster can hold overflows it.
using Amount = Quantity::Nanos;
inline constexpr Amount one_unit = 1'000'000'000;

// What a node offers or pods ask for. The three that every pod needs are found without a search.
struct Resources {
  Amount cpu = 0;
  Amount memory = 0;
  Amount pods = 0;
  std::vector<std::pair<std::string, Amount>> others;  // Sorted by name.

  // A ResourceList. What is not a quantity reads as 0.
  [[nodiscard]] static Resources from_json(JsonView list);
  // What the scheduler sets aside for a pod, its own place among the node's pods included.
  [[nodiscard]] static Resources requested_by(JsonView pod_spec);

  [[nodiscard]] Amount of(std::string_view name) const;
  // Whole GPUs of any make.
  [[nodiscard]] std::int64_t gpus() const;
  Amount& operator[](std::string_view name);
  void add(const Resources& other, int times = 1);

  bool operator==(const Resources&) const = default;
};

}  // namespace refit::model
