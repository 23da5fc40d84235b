#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/cluster.hpp"
#include "model/pod.hpp"
#include "model/runtime_task.hpp"

namespace refit::cli {

// An Operation with what it has expanded into, as read at one time.
struct OperationView {
  struct Group {
    model::RuntimeTaskGroup object;
    std::vector<model::RuntimeTask> tasks;  // By node.
  };

  model::Operation operation;
  std::vector<Group> groups;  // Those that exist, in the plan's order.

  [[nodiscard]] static Result<OperationView> read(Cluster& cluster, std::string_view name);

  // All of them if `node` is empty. A node that has none is an error.
  [[nodiscard]] Result<std::vector<const model::RuntimeTask*>> tasks_on(std::string_view node) const;
};

// The output of an Operation's commands.
class CommandOutputs {
 public:
  using Lines = std::function<void(std::string_view)>;

  [[nodiscard]] static Result<CommandOutputs> find(Cluster& cluster, const model::Operation& operation);

  // Whether the attempt's pod has a log to read.
  [[nodiscard]] bool has_log(const model::RuntimeTask& task, std::int64_t command,
                             std::int64_t attempt) const;
  // Hands over whole lines: the pod's log, or else the stored tail. `follow` waits for the command to end.
  void read(const model::RuntimeTask& task, const model::TaskResult& attempt, bool follow,
            const Lines& take) const;

 private:
  explicit CommandOutputs(Cluster& cluster) : cluster_(&cluster) {}

  Cluster* cluster_;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, model::Pod> pods_;  // Task, command, attempt.
};

// "exit 0", or how else it ended.
[[nodiscard]] std::string ending_of(const host::CommandResult& result);
// With each line indented, so that none can pass for a heading.
[[nodiscard]] std::string indented(std::string_view lines);

}  // namespace refit::cli
