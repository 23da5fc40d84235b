#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "planner/placement/board.hpp"

namespace refit::placement {

// A value for each of the nodes that passed the filters, in their order. NaN scores 0 however the rest are
// scaled. Empty means 0 for all.
using Measures = std::vector<double>;

[[nodiscard]] Measures untolerated_soft_taints(const Board& board, const model::Pod& pod, const Sites& sites);
[[nodiscard]] Measures preferred_node_weight(const Board& board, const model::Pod& pod, const Sites& sites);
[[nodiscard]] Measures peer_weight(const Board& board, const model::Pod& pod, const Sites& sites);
[[nodiscard]] Measures crowding(const Board& board, const model::Pod& pod, const Sites& sites);
[[nodiscard]] Measures percent_free(const Board& board, const model::Pod& pod, const Sites& sites);

// How a measure becomes a score from 0 to 100.
enum class Scale : std::uint8_t {
  Percent,        // It is one already.
  ShareOfMax,     // 100·x/max
  ShortOfMax,     // 100 − 100·x/max
  MinToMax,       // 100·(x−min)/(max−min)
  MirroredInMax,  // 100·(max+min−x)/max
};

struct Scorer {
  std::string_view name;
  std::int64_t weight = 0;
  Measures (*measure)(const Board&, const model::Pod&, const Sites&);
  Scale scale = Scale::Percent;
};

// With kube-scheduler's default weights.
inline constexpr std::array general_scorers{
    Scorer{"SoftTaints", 3, untolerated_soft_taints, Scale::ShortOfMax},
    Scorer{"NodeAffinity", 2, preferred_node_weight, Scale::ShareOfMax},
    Scorer{"PodAffinity", 2, peer_weight, Scale::MinToMax},
    Scorer{"Spread", 2, crowding, Scale::MirroredInMax},
    Scorer{"FreeResources", 1, percent_free, Scale::Percent},
};

// The weighted sum for each site. The measures of several pods are added up before they are scaled.
// A scorer that cannot tell the sites apart, for a denominator of zero, adds nothing.
[[nodiscard]] std::vector<std::int64_t> score(const Board& board, const Pods& pods, const Sites& sites,
                                              std::span<const Scorer> scorers = general_scorers);

}  // namespace refit::placement
