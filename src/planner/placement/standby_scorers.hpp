#pragma once

#include <optional>

#include "planner/placement/scorers.hpp"

// What makes a node a good place for a standby, beyond being a good one for its pod.
namespace refit::placement {

// How many more of the driver's volumes the node could take, with standbys counted. Negative if its pods and
// standbys together want too many. Empty if there is no limit.
[[nodiscard]] std::optional<std::int64_t> free_slots(const planner::Cluster& cluster, std::string_view node,
                                                     std::string_view driver);

[[nodiscard]] Measures attach_headroom(const Board& board, const model::Pod& pod, const Sites& sites);
[[nodiscard]] Measures peer_standbys(const Board& board, const model::Pod& pod, const Sites& sites);
[[nodiscard]] Measures own_standbys(const Board& board, const model::Pod& pod, const Sites& sites);

// They add to the general ones. The last outweighs all the others together.
inline constexpr std::array standby_scorers{
    Scorer{"AttachHeadroom", 1, attach_headroom, Scale::Percent},
    Scorer{"PeerStandbys", 1, peer_standbys, Scale::Percent},
    Scorer{"SameNode", 13, own_standbys, Scale::ShareOfMax},
};

}  // namespace refit::placement
