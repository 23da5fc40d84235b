#pragma once

#include "base/host_probe.hpp"
#include "model/hold.hpp"
#include "model/maintenance_policy.hpp"
#include "model/node.hpp"

namespace refit::triggers {

struct ConditionCause {
  std::string type;
  std::string status;
  Duration lasting{};

  [[nodiscard]] host::Sign sign_on(const model::Node& node) const;
  // When the monitor last changed it, by its own clock. It tells one spell from the next.
  [[nodiscard]] std::string spell_on(const model::Node& node) const;
};

struct Attempt {
  std::vector<host::Command> commands;
  model::HoldMode mode = model::HoldMode::Drain;
};

// A cause to look out for on nodes, and what to try against it.
struct Trigger : model::Meta {
  static constexpr std::string_view kind = "Trigger";
  static constexpr std::string_view plural = "triggers";
  static constexpr std::string_view finalizer = "refit.dev/trigger";

  model::Selector node_selector;
  std::optional<ConditionCause> condition;  // Otherwise the host is asked,
  json::object when;                        // and this is the question.
  std::vector<Attempt> attempts;
  Duration settle{};
  Duration forget_after{};
  std::optional<model::Budget> stop_above;
  std::optional<std::int64_t> max_parallel;
  bool paused = false;

  std::string problem;  // Why it cannot be understood, in which case it does nothing. Empty if it can.
  std::vector<std::string> finalizers;
  json::value status;

  [[nodiscard]] static Trigger from_json(JsonView object);

  [[nodiscard]] bool has_finalizer() const { return std::ranges::count(finalizers, finalizer) > 0; }
  [[nodiscard]] model::HolderId holder_id() const { return {std::string(kind), name, uid}; }
};

}  // namespace refit::triggers
