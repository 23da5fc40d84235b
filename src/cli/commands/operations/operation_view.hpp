#pragma once

#include <string>
#include <vector>

#include "cli/cluster.hpp"
#include "engine/kind.hpp"
#include "kinds/operations/api/runtime_task.hpp"

namespace refit::cli {

// An Operation with what it has expanded into, as read at one time.
struct OperationView {
  struct Group {
    operations::RuntimeTaskGroup object;
    std::vector<operations::RuntimeTask> tasks;  // By node.
  };

  operations::Operation operation;
  std::vector<Group> groups;  // Those that exist, in the plan's order.

  [[nodiscard]] static Result<OperationView> read(Cluster& cluster, std::string_view name);

  // All of them if `node` is empty. A node that has none is an error.
  [[nodiscard]] Result<std::vector<const operations::RuntimeTask*>> tasks_on(std::string_view node) const;
};

// The objects of one kind that carry the Operation's name.
[[nodiscard]] kube::Query parts_of(const kube::Resource& resource, std::string_view operation);
// Those that exist, in the plan's order.
[[nodiscard]] Result<std::vector<operations::RuntimeTaskGroup>> groups_of(
    Cluster& cluster, const operations::Operation& operation);

[[nodiscard]] std::unexpected<Error> no_task_on(std::string_view operation, std::string_view node);

// "exit 0", or how else it ended.
[[nodiscard]] std::string ending_of(const host::CommandResult& result);

}  // namespace refit::cli
