#pragma once

#include "model/hold.hpp"
#include "planner/core/store.hpp"

namespace refit::history {

// What is known so far of a visit: one unbroken spell of work on a node, with at most one cordon. It rides on
// the node's other patches, so that it costs no write and outlasts the operator.
struct Trail {
  static constexpr std::size_t most_pods = 100;
  static constexpr std::size_t most_works = 32;
  static constexpr std::size_t most_boots = 32;

  struct Work {
    model::HolderId id;
    std::string author;
    std::string reason;  // As a person gave it.
  };

  Instant start;
  std::optional<Instant> cordoned;
  bool was_cordoned = false;  // By someone else, before that.
  bool disturbed = false;
  std::vector<Work> works;
  StringMap versions;      // As they were before.
  planner::Names leaving;  // The pods that its drain had to move.
  planner::Names boots;

  // Empty if the node has none, or one that cannot be read.
  [[nodiscard]] static std::optional<Trail> of(const StringMap& annotations);
  [[nodiscard]] std::string text() const;
  // As an entry of the history, with no end, and so no word yet on which pods have left.
  [[nodiscard]] json::object entry(std::string_view node) const;
};

}  // namespace refit::history
