#pragma once

#include "cli/context.hpp"
#include "engine/manager.hpp"

namespace refit::cli {

// A cluster as the operator's engine sees it. It only reads.
class View {
 public:
  virtual ~View() = default;

  // The result holds until the loop runs again.
  [[nodiscard]] virtual const engine::Manager& look() = 0;
  // Why the view may be out of date, if it may be.
  [[nodiscard]] virtual std::optional<Error> trouble() const { return {}; }
  // Brings the ConfigMaps of the history, by UID, up to date. It may run the loop.
  [[nodiscard]] virtual Result<> follow_history(planner::ByName<json::value>& pages) = 0;
};

// Of --snapshot if that is given, and otherwise of the real cluster.
[[nodiscard]] Result<std::unique_ptr<View>> open_view(Context& context);

}  // namespace refit::cli
