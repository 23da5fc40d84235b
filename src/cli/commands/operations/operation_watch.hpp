#pragma once

#include <map>
#include <set>
#include <string>

#include "cli/commands/operations/command_outputs.hpp"
#include "cli/feed.hpp"

namespace refit::cli {

// An Operation with its tasks and pods, for a command that follows it. A look costs what has changed since
// the last, however many nodes are done. What it shows stays as it is from one look to the next.
class OperationWatch {
 public:
  using Tasks = std::vector<const operations::RuntimeTask*>;

  OperationWatch(Context& context, Cluster& cluster, const std::string& name);

  [[nodiscard]] Result<> look();
  // Has the next look list everything. Each kind has its own watch, so the Operation can be seen to end
  // before its tasks are.
  void start_over();

  [[nodiscard]] const operations::Operation& operation() const { return operation_; }
  [[nodiscard]] const CommandOutputs& outputs() const { return outputs_; }
  // Both are in the order of the groups, and then by node.
  [[nodiscard]] Tasks active() const { return in_order(active_); }
  // Those that have changed since this was last called, or whose pods have.
  [[nodiscard]] Tasks take_changed() { return in_order(std::exchange(changed_, {})); }
  [[nodiscard]] const std::string& group_of(const operations::RuntimeTask& task) const;

 private:
  struct Group {
    std::size_t place = 0;
    std::string entry;
  };
  using Uids = std::set<std::string, std::less<>>;

  [[nodiscard]] Result<> look_at_operation();
  [[nodiscard]] Result<> look_at_tasks();
  [[nodiscard]] Result<> look_at_groups();
  [[nodiscard]] Result<> look_at_pods();
  void note_pod(JsonView object, bool deleted);
  [[nodiscard]] Tasks in_order(const Uids& uids) const;

  Cluster& cluster_;
  std::string name_;
  Feed operations_;
  Feed task_feed_;
  Feed pods_;
  operations::Operation operation_;
  std::map<std::string, std::optional<Group>> groups_;    // By UID. Empty for an owner that is not its group.
  std::map<std::string, operations::RuntimeTask> tasks_;  // By UID.
  Uids active_;
  Uids changed_;
  CommandOutputs outputs_;
};

}  // namespace refit::cli
