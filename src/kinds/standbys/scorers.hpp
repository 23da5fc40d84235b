#pragma once

#include <optional>

#include "planner/placement/scorers.hpp"

// What makes a node a good place for a standby, beyond being a good one for its pod.
namespace refit::standbys {

// How many more of the driver's volumes the node could take, with standbys counted. Negative if its pods and
// standbys together want too many. Empty if there is no limit.
[[nodiscard]] std::optional<std::int64_t> free_slots(const planner::Cluster& cluster, std::string_view node,
                                                     std::string_view driver);

[[nodiscard]] placement::Measures attach_headroom(const placement::Board& board, const model::Pod& pod,
                                                  const placement::Sites& sites);
[[nodiscard]] placement::Measures peer_standbys(const placement::Board& board, const model::Pod& pod,
                                                const placement::Sites& sites);
[[nodiscard]] placement::Measures own_standbys(const placement::Board& board, const model::Pod& pod,
                                               const placement::Sites& sites);

// They add to the general ones. The last outweighs all the others together.
inline constexpr std::array standby_scorers{
    placement::Scorer{"AttachHeadroom", 1, attach_headroom, placement::Scale::Percent},
    placement::Scorer{"PeerStandbys", 1, peer_standbys, placement::Scale::Percent},
    placement::Scorer{"SameNode", 13, own_standbys, placement::Scale::ShareOfMax},
};

}  // namespace refit::standbys
