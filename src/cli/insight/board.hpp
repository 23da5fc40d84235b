#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/cluster.hpp"
#include "cli/insight/findings.hpp"

namespace refit::cli {

// What `rollout status` shows at one moment.
struct Board {
  Explanation work;
  std::map<std::string, std::vector<Outlook>> zones;  // Each zone's nodes, in order of name.
  Duration elapsed{};
  std::optional<Duration> left;
  std::string alert;

  [[nodiscard]] std::size_t count(Outlook outlook) const;
  // "2 of 9 nodes done, 1 working, 6 waiting".
  [[nodiscard]] std::string totals() const;
  // What to show above the nodes' troubles.
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] json::object to_json() const;
  // Empty if nothing can be said.
  [[nodiscard]] std::string time_left(Instant now) const;
};

// No more lines than the screen has rows, and none wider than it. Each outlook has a sign of its own, which
// colour only repeats. Where the nodes do not fit, one sign stands for several and shows the most pressing.
[[nodiscard]] std::vector<std::string> render_board(const Board& board, const Screen& screen, Instant now);

// Works out the time left from the pace of the nodes that have finished while it watched.
class Pace {
 public:
  [[nodiscard]] std::optional<Duration> observe(const Board& board, Instant now);

 private:
  std::optional<Instant> last_look_;
  std::size_t done_ = 0;
  std::int64_t finishes_ = 0;
  Duration busy_{};  // Time with no node at work, as outside a window, says nothing of the pace.
  Duration busy_at_last_finish_{};
};

}  // namespace refit::cli
