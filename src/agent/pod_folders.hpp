#pragma once

#include <string>
#include <vector>

#include "agent/tree.hpp"

namespace refit::agent {

// The folders through which the parts of one pod take turns. They stay in reach from the host's root.
struct PodFolders {
  Directory marks;
  Directory control;

  // Before the process changes its root.
  [[nodiscard]] static Result<PodFolders> open();

  [[nodiscard]] bool has(const std::string& mark) const;
  [[nodiscard]] bool has_all(const std::vector<std::string>& wanted) const;
  [[nodiscard]] Result<> leave(const std::string& mark) const;
  [[nodiscard]] bool is_closed() const;
  // Whether a part has started in another boot than this one.
  [[nodiscard]] Result<bool> note_boot() const;
  // Waits for the marks. Gives the reason not to run, if there is one. A part that has begun is tried again
  // in a closed visit too.
  [[nodiscard]] std::string_view await_turn(const std::vector<std::string>& after, bool had_begun) const;
};

}  // namespace refit::agent
