#pragma once

#include <memory>
#include <string>

#include "agent/files.hpp"
#include "agent/mode.hpp"
#include "authoring/snapshot.hpp"
#include "base/json.hpp"

namespace refit::authoring {

using agent::Path;

struct HostSettings {
  Path root;  // Only read.
  Path agent;
  StringMap environment;  // The package's.
  bool network = false;
};

struct AgentRun {
  bool succeeded = false;
  std::string output;  // Its end, if it is long.
};

// A copy of a root file system, with the agent in a sandbox around it as it would be in a pod. The sandbox
// holds nothing of this machine's but the agent, and has namespaces of its own.
class ThrowawayHost {
 public:
  [[nodiscard]] static Result<std::unique_ptr<ThrowawayHost>> make(HostSettings settings);
  ThrowawayHost(const ThrowawayHost&) = delete;
  ~ThrowawayHost();

  // Begins a generation with a copy of the package. `files` are written over it, by their paths from its top.
  [[nodiscard]] Result<> deliver(const Path& package, const StringMap& files);
  [[nodiscard]] Result<AgentRun> run(agent::Mode mode) const;
  // Without the agent's own records.
  [[nodiscard]] Result<Snapshot> snapshot(const Snapshot& earlier) const;

 private:
  ThrowawayHost(HostSettings settings, Path scratch)
      : settings_(std::move(settings)), scratch_(std::move(scratch)) {}

  [[nodiscard]] Path root() const { return scratch_ / "root"; }
  [[nodiscard]] Path delivery() const { return scratch_ / fmt::format("package-{}", generation_); }
  [[nodiscard]] std::vector<std::string> sandbox_command() const;

  HostSettings settings_;
  Path scratch_;
  int generation_ = 0;
};

}  // namespace refit::authoring
