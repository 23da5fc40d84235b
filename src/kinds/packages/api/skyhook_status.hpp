#pragma once

#include <map>
#include <set>
#include <string>

#include "base/json.hpp"
#include "kinds/packages/api/package_record.hpp"

namespace refit::packages {

struct BatchState {
  std::int64_t current_batch = 1;
  std::int64_t consecutive_failures = 0;
  std::int64_t completed_nodes = 0;
  std::int64_t failed_nodes = 0;
  std::int64_t last_batch_size = 0;
  bool should_stop = false;
  bool last_batch_failed = false;

  [[nodiscard]] static BatchState from_json(JsonView state);
  [[nodiscard]] json::object to_json() const;

  bool operator==(const BatchState&) const = default;
};

// The part of a Skyhook's status that holds decisions. The rest is derived from the nodes.
struct Batches {
  std::map<std::string, Pick, std::less<>> members;  // status.nodePriority, by node.
  std::int64_t order_offset = 0;
  std::map<std::string, BatchState, std::less<>> states;  // By compartment.

  bool operator==(const Batches&) const = default;
};

// status.configUpdates: the keys of the latest config change, by package.
using ConfigUpdates = std::map<std::string, std::set<std::string>, std::less<>>;

struct SkyhookStatus {
  Batches batches;
  ConfigUpdates config_updates;
  json::value stored;  // All of it, as the base of the next patch.

  [[nodiscard]] static SkyhookStatus from_json(JsonView status);
  [[nodiscard]] JsonView operator[](std::string_view key) const { return JsonView(stored)[key]; }
};

}  // namespace refit::packages
