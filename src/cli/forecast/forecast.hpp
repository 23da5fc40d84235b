#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/forecast/copy.hpp"
#include "cli/forecast/manifests.hpp"
#include "cli/insight/findings.hpp"

namespace refit::cli {

struct Assumptions {
  Instant now;
  Duration step = 30s;
  Duration reboot = 3min;
  std::optional<Duration> job;  // What the jobs that run have left. Without it they never end.
  Duration restart = 30min;     // The work that a job loses in one.
  Instant copied_at = now;      // When the cluster was as the copy has it. A plan may start later.
};

struct PodMove {
  std::string pod;          // As it is called in the cluster now, however often it has been replaced since.
  bool replaced = true;     // It has a controller.
  std::string to;           // Empty if its replacement never finds a node.
  std::string no_room;      // Why that found none at first, if so.
  planner::Names standbys;  // The nodes on which a volume of its was waiting.

  [[nodiscard]] bool lands_on_standby() const { return standbys.contains(to); }
};

struct CommandRun {
  std::string operation;
  std::string group;
  std::string command;
};

// One unbroken stretch of work on one node.
struct NodeVisit {
  std::string node;
  std::string zone;
  Instant start;
  std::optional<Instant> end;  // Empty if the node is still held when nothing more happens.
  std::size_t wave = 0;        // One more than the last wave of which a visit had ended at the start.
  bool held = false;
  std::optional<gate::Burden> burden;  // What gave it its place in line, if it stood in one.
  std::string order;                   // That, in words.
  std::vector<model::StageLabel> steps;
  std::vector<CommandRun> commands;
  std::vector<std::string> restarts;  // The keys of DaemonSets whose pods a rollout replaces.
  int reboots = 0;
  std::vector<PodMove> moves;
};

struct JobRestart {
  std::string job;
  std::int64_t gpus = 0;  // On all its nodes.
  Instant time;
};

struct Forecast {
  Assumptions assumptions;
  std::size_t nodes = 0;
  std::size_t most_held = 0;
  std::vector<NodeVisit> visits;  // In the order of their starts.
  std::vector<JobRestart> restarts;
  std::vector<Finding> unfinished;
  std::vector<std::string> warnings;
  std::vector<gate::PolicyUsage> policies;
};

// Hears how far the plan has come, as a line for a terminal.
using OnProgress = std::function<void(std::string_view)>;

// Runs the operator's engine on the copy, in simulated time, until nothing more can happen. Every step
// succeeds.
[[nodiscard]] Result<Forecast> make_forecast(ClusterCopy copy, const std::vector<Manifest>& manifests,
                                             const Assumptions& assumptions,
                                             const OnProgress& on_progress = {});

}  // namespace refit::cli
