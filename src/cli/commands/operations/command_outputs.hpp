#pragma once

#include <functional>
#include <map>
#include <string>

#include "cli/context.hpp"
#include "kinds/operations/api/runtime_task.hpp"
#include "model/pod.hpp"

namespace refit::cli {

// How far the pod of a task's present attempt has come.
enum class Launch : std::uint8_t { NoPod, CannotStart, Starting, Started };

// The output of an Operation's commands.
class CommandOutputs {
 public:
  using Lines = std::function<void(std::string_view)>;

  [[nodiscard]] static Result<CommandOutputs> find(Context& context, const operations::Operation& operation);

  // Without the right to read pods, it goes by the task's own word.
  [[nodiscard]] Launch launch_of(const operations::RuntimeTask& task) const;
  // Whether the attempt's pod has a log to read.
  [[nodiscard]] bool has_log(const operations::RuntimeTask& task, std::int64_t command,
                             std::int64_t attempt) const;
  // Hands over whole lines: the pod's log, or else the stored tail. Returns whether there were any, and warns
  // of a log that breaks off. `follow` waits for the command to end.
  bool read(const operations::RuntimeTask& task, const operations::TaskResult& attempt, bool follow,
            const Lines& take) const;

 private:
  using Attempt = std::tuple<std::string, std::int64_t, std::int64_t>;  // Task, command, attempt.

  CommandOutputs(Context& context, Cluster& cluster) : context_(&context), cluster_(&cluster) {}

  Context* context_;
  Cluster* cluster_;
  bool sees_pods_ = true;
  std::map<Attempt, model::Pod> pods_;
  std::map<Attempt, Launch> launches_;
};

// With each line indented, so that none can pass for a heading.
[[nodiscard]] std::string indented(std::string_view lines);

}  // namespace refit::cli
