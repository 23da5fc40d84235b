#include "planner/placement/scorers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "planner/placement/spread.hpp"

namespace refit::placement {
namespace {

template <typename Measure>
Measures measure_each(const Sites& sites, Measure measure) {
  Measures measures;
  measures.reserve(sites.size());
  for (const auto* site : sites) measures.push_back(static_cast<double>(measure(*site)));
  return measures;
}

double count_domains(const Domains& domains, const Sites& sites) {
  std::vector<bool> seen(domains.numbers.size());
  for (const auto* site : sites) seen[domains.of(*site)] = true;
  return static_cast<double>(std::count(seen.begin(), seen.end(), true));
}

std::int64_t percent_left(model::Amount offered, model::Amount taken) {
  return taken >= offered ? 0 : static_cast<std::int64_t>(100 * (offered - taken) / offered);
}

// The score is (factor·x + offset) / divisor.
struct Line {
  double factor = 0;
  double offset = 0;
  double divisor = 0;
};

Line line_of(Scale scale, const Measures& measures, std::size_t pods) {
  double min = std::numeric_limits<double>::infinity();
  double max = -min;
  for (const double measure : measures) {
    min = std::min(min, measure);  // Both keep their first argument against a NaN.
    max = std::max(max, measure);
  }
  switch (scale) {
    case Scale::Percent: return {1, 0, static_cast<double>(pods)};
    case Scale::ShareOfMax: return {100, 0, max};
    case Scale::ShortOfMax: return {-100, 100 * max, max};
    case Scale::MinToMax: return {100, -100 * min, max - min};
    // Even if all measure 0, they are better than a node that has no measure.
    case Scale::MirroredInMax: return max == 0 ? Line{0, 100, 1} : Line{-100, 100 * (max + min), max};
  }
  return {};
}

}  // namespace

Measures untolerated_soft_taints(const Board& /*board*/, const model::Pod& pod, const Sites& sites) {
  return measure_each(sites, [&](const Site& site) {
    return std::ranges::count_if(site.node->taints, [&](const model::Taint& taint) {
      return taint.effect == "PreferNoSchedule" && !model::tolerated(taint, pod.tolerations);
    });
  });
}

Measures preferred_node_weight(const Board& /*board*/, const model::Pod& pod, const Sites& sites) {
  const auto& preferred = pod.node_rules->preferred;
  if (preferred.empty()) return {};
  return measure_each(sites, [&](const Site& site) {
    std::int64_t sum = 0;
    for (const auto& [weight, term] : preferred) {
      if (term.matches(site.node->name, site.node->labels)) sum += weight;
    }
    return sum;
  });
}

Measures peer_weight(const Board& board, const model::Pod& pod, const Sites& sites) {
  DomainSums weights;
  const auto add = [&](const model::PodTerm& term, const Site& site) {
    weights.add(board.domains(term.topology_key), site, term.weight);
  };
  for (const auto& term : pod.peer_rules->preferred) {
    board.each_selected(term, [&](const model::Pod& /*other*/, const Site& site) { add(term, site); });
  }
  board.each_selecting(pod, &model::PeerRules::preferred, add);
  board.each_selecting(pod, &model::PeerRules::affinity, [&](const auto& term, const Site& site) {
    weights.add(board.domains(term.topology_key), site, 1);
  });
  if (weights.empty()) return {};
  return measure_each(sites, [&](const Site& site) { return weights.at(site); });
}

Measures crowding(const Board& board, const model::Pod& pod, const Sites& sites) {
  const auto spreads = measure_spread(board, pod, pod.peer_rules->preferred_spread);
  if (spreads.empty()) return {};
  auto keyed = sites;
  std::erase_if(keyed, [&](const Site* site) { return !has_every_key(spreads, *site); });
  std::vector<double> weights;
  weights.reserve(spreads.size());
  for (const auto& spread : spreads) weights.push_back(std::log(count_domains(*spread.domains, keyed) + 2));
  return measure_each(sites, [&](const Site& site) {
    if (!has_every_key(spreads, site)) return std::numeric_limits<double>::quiet_NaN();
    double sum = 0;
    for (std::size_t i = 0; i < spreads.size(); ++i) {
      sum += static_cast<double>(spreads[i].pods_at(site)) * weights[i] +
             static_cast<double>(spreads[i].constraint->max_skew - 1);
    }
    return std::round(sum);
  });
}

Measures percent_free(const Board& /*board*/, const model::Pod& pod, const Sites& sites) {
  // The scheduler assumes these where nothing is requested, or such pods would all pile up on one node.
  constexpr model::Amount assumed_cpu = model::one_unit / 10;
  constexpr model::Amount assumed_memory = model::one_unit * 200 * 1024 * 1024;
  const auto& wanted = pod.needs->requests;
  const auto cpu = wanted.cpu > 0 ? wanted.cpu : assumed_cpu;
  const auto memory = wanted.memory > 0 ? wanted.memory : assumed_memory;
  return measure_each(sites, [&](const Site& site) {
    const auto& offered = site.node->allocatable;
    const auto& load = *site.load;
    const auto cpu_taken = load.requested.cpu + load.pods_without_cpu * assumed_cpu + cpu;
    const auto memory_taken = load.requested.memory + load.pods_without_memory * assumed_memory + memory;
    return (percent_left(offered.cpu, cpu_taken) + percent_left(offered.memory, memory_taken)) / 2;
  });
}

std::vector<std::int64_t> score(const Board& board, const Pods& pods, const Sites& sites,
                                std::span<const Scorer> scorers) {
  std::vector<std::int64_t> totals(sites.size());
  for (const auto& scorer : scorers) {
    Measures sums;
    for (const auto* pod : pods) {
      const auto measures = scorer.measure(board, *pod, sites);
      sums.resize(std::max(sums.size(), measures.size()));
      for (std::size_t i = 0; i < measures.size(); ++i) sums[i] += measures[i];
    }
    const auto [factor, offset, divisor] = line_of(scorer.scale, sums, pods.size());
    for (std::size_t i = 0; divisor > 0 && i < sums.size(); ++i) {
      if (std::isnan(sums[i])) continue;
      totals[i] += scorer.weight * static_cast<std::int64_t>((factor * sums[i] + offset) / divisor);
    }
  }
  return totals;
}

}  // namespace refit::placement
