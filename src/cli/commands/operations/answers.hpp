#pragma once

#include <set>
#include <string>

#include "cli/commands/operations/operation_watch.hpp"
#include "cli/context.hpp"

namespace refit::cli {

// Attends an Operation of one command, and prints each node's answer as it comes.
class Answers {
 public:
  // `stopped` turns true at Ctrl-C.
  Answers(Context& context, Cluster& cluster, std::string operation, operations::GroupSpec group,
          const std::vector<std::string>& nodes, const bool& stopped);

  // Accounts for every node. If it ends before the Operation does, no further command starts.
  [[nodiscard]] Result<> collect();

  // Why the Operation must not be deleted yet, as the end of a sentence. Empty if it may be.
  [[nodiscard]] const std::string& reason_to_keep() const { return reason_to_keep_; }

 private:
  using Tasks = OperationWatch::Tasks;
  enum class Course : std::uint8_t { GoesOn, Ended, GivenUp };

  [[nodiscard]] Result<Course> look();
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] bool is_moving(const Tasks& active);
  [[nodiscard]] bool only_passed_over_remain(JsonView conditions, const Tasks& active, Instant now);
  void tell_of_wait(const std::string& cause);
  void take_answers();
  [[nodiscard]] Result<> call_off();
  [[nodiscard]] Result<> account_for_begun();
  [[nodiscard]] std::string cordon_left_on(const std::string& node);
  json::object& add(const std::string& node, std::string_view outcome, const std::string& message);
  void add_not_run(const std::string& node, std::string_view more = {});

  Context& context_;
  Cluster& cluster_;
  std::string operation_;
  OperationWatch watch_;
  operations::GroupSpec group_;
  const bool& stopped_;
  bool called_off_ = false;
  Instant start_;               // Or the end of the last outage.
  Instant last_move_ = start_;  // When a command last ran, or a drain or a release got on.
  Instant last_calm_ = start_;  // The same, with nothing in any node's way.
  Instant last_hope_ = start_;  // When there was more to wait for than nodes that are passed over.
  std::set<std::string> awaited_;
  std::set<std::string> launched_;  // The nodes whose command is known to have started.
  StringMap waits_;                 // By node: what its task last waited for.
  std::set<std::string> told_;
  json::array results_;
  std::string obstacle_;
  std::string reason_to_keep_;
};

}  // namespace refit::cli
