#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "base/host_command.hpp"
#include "base/visit.hpp"
#include "sim/api_server.hpp"
#include "sim/behaviour.hpp"

namespace refit::sim {

// The agent's `command` mode on one machine: its journal, and what its commands do to the cluster.
class CommandAgent {
 public:
  // Empty for any other container.
  [[nodiscard]] static std::optional<host::CommandRequest> request_of(const Launch& launch);
  // Empty unless it runs a command that shares its pod.
  [[nodiscard]] static std::optional<visit::Part> part_of(JsonView container);
  // Such a command does not begin, and such a reboot is done.
  [[nodiscard]] static bool is_of_another_boot(const host::CommandRequest& request, const Object& node);

  // The journal's answer, if this attempt has begun before.
  [[nodiscard]] std::optional<Fate> replay(const Launch& launch, const host::CommandRequest& request) const;
  // Turns the fate of the command into that of the agent that runs it. An exit code of 128 or more is taken
  // for the death of the agent itself.
  void run(ApiServer& api, const Launch& launch, const host::CommandRequest& request, Fate& fate);
  void lose_power(Instant now);

 private:
  struct Attempt {
    host::CommandResult result;
    Instant ends;
    std::unique_ptr<kube::Call> effect;
  };

  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Attempt> journal_;  // Task, index, attempt.
};

}  // namespace refit::sim
