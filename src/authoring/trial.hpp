#pragma once

#include <functional>
#include <optional>

#include "authoring/throwaway_host.hpp"

namespace refit::authoring {

struct Trial {
  HostSettings host;
  Path package;
  Path successor;          // What to upgrade to. If empty, the package itself under a higher version.
  StringMap config_files;  // The package's configMap.
  bool runs_post_interrupt = false;
};

struct StageResult {
  std::string phase;  // "install", "second install", "upgrade" or "uninstall".
  std::string stage;
  std::string failed_mode;  // Empty after a success.
  std::string output;
  std::vector<Change> changes;
};

struct TrialResult {
  std::vector<StageResult> stages;  // Up to the first that failed.
  bool repeat_changed_files = false;
  std::optional<std::vector<Change>> left_behind;  // Set if every stage succeeded.
};

// Takes a valid package through its life on a throw-away host. `tell` hears of each stage as it ends.
[[nodiscard]] Result<TrialResult> run_trial(const Trial& trial,
                                            const std::function<void(const StageResult&)>& tell);

}  // namespace refit::authoring
