#pragma once

#include <functional>
#include <map>
#include <string>

#include "cli/context.hpp"
#include "kinds/operations/api/runtime_task.hpp"
#include "model/pod.hpp"
#include "planner/core/cluster.hpp"

namespace refit::cli {

// How far the pod of a task's present attempt has come.
enum class Launch : std::uint8_t { NoPod, CannotStart, Starting, Started };

// The output of an Operation's commands.
class CommandOutputs {
 public:
  using Lines = std::function<void(std::string_view)>;

  CommandOutputs(Context& context, Cluster& cluster) : context_(&context), cluster_(&cluster) {}

  // Takes in the news of a command's pod.
  void note(const model::Pod& pod, bool deleted);
  void forget_pods() { pods_.clear(); }
  // Gives the error back unless it is a lack of rights. The stored tails need none.
  [[nodiscard]] Result<> do_without_pods(const Error& error);
  [[nodiscard]] bool sees_pods() const { return sees_pods_; }
  // Whether the task's last result is from a pod that has not been seen to start.
  [[nodiscard]] bool lacks_last_pod(const operations::RuntimeTask& task) const;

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

  // One pod's part in an attempt.
  struct Source {
    std::int64_t ask = 1;
    Launch launch = Launch::NoPod;
    std::string log_path;  // Empty while it has no log.
    bool deleted = false;
  };

  [[nodiscard]] const planner::ByName<Source>& sources_of(const Attempt& attempt) const;
  // Null if no pod has one.
  [[nodiscard]] const Source* log_of(const Attempt& attempt) const;

  Context* context_;
  Cluster* cluster_;
  bool sees_pods_ = true;
  std::map<Attempt, planner::ByName<Source>> pods_;  // Each by its UID.
};

// With each line indented, so that none can pass for a heading.
[[nodiscard]] std::string indented(std::string_view lines);

}  // namespace refit::cli
