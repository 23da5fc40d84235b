#include "planner/placement/filters.hpp"

#include <algorithm>
#include <set>

#include "planner/placement/spread.hpp"

namespace refit::placement {
namespace {

using model::Pod;
using Finding = std::optional<Objection>;

model::Taint no_schedule(std::string_view key) { return {std::string(key), "", "NoSchedule"}; }

// The only nodes that can match, if every term names some, as those of a DaemonSet's pod do.
std::optional<std::vector<std::string_view>> named_nodes(const std::vector<model::NodeTerm>& terms) {
  std::vector<std::string_view> names;
  for (const auto& term : terms) {
    const auto field =
        std::ranges::find(term.fields, model::Requirement::Operator::In, &model::Requirement::op);
    if (field == term.fields.end()) return std::nullopt;
    names.insert(names.end(), field->values.begin(), field->values.end());
  }
  return names;
}

using Handles = std::set<std::string_view>;

// The driver's volumes that take up the node's slots.
Handles attached_volumes(const Board& board, const Site& site, std::string_view driver) {
  Handles handles;
  for (const auto* pod : site.load->with_claims) {
    for (const auto& claim : pod->claims) {
      const auto* volume = board.cluster().volume_of(claim);
      if (volume != nullptr && volume->driver == driver) handles.insert(volume->handle);
    }
  }
  return handles;
}

bool has_slots(const Board& board, const Site& site, std::string_view driver, const Handles& wanted) {
  const auto* csi_node = board.cluster().csi_nodes.get(site.node->name);
  const auto limit = csi_node != nullptr ? csi_node->limit(driver) : std::nullopt;
  if (!limit) return true;
  // Most nodes are so far from their limit that their claims need not be looked up.
  auto at_most = std::ssize(wanted);
  for (const auto* pod : site.load->with_claims) at_most += std::ssize(*pod->claims);
  if (at_most <= *limit) return true;
  auto handles = attached_volumes(board, site, driver);
  const auto before = std::ssize(handles);
  handles.insert(wanted.begin(), wanted.end());
  return std::ssize(handles) <= std::max(before, *limit);
}

}  // namespace

Test usable(const Board& /*board*/, const Pod& pod) {
  static const auto cordon = no_schedule(model::unschedulable_taint);
  static const auto not_ready = no_schedule(model::not_ready_taint);
  static const auto silence = no_schedule(model::unreachable_taint);
  return [&pod](const Site& site) -> Finding {
    const auto& node = *site.node;
    const auto& unready = node.unreachable() ? silence : not_ready;
    if (!node.ready() && (site.barred || !model::tolerated(unready, pod.tolerations))) {
      return Objection{"is not Ready", "are not Ready"};
    }
    if (site.barred) return Objection{"is held for maintenance", "are held for maintenance"};
    if (node.unschedulable && !model::tolerated(cordon, pod.tolerations)) {
      return Objection{"is cordoned", "are cordoned"};
    }
    return std::nullopt;
  };
}

Test taints(const Board& /*board*/, const Pod& pod) {
  return [&pod](const Site& site) -> Finding {
    for (const auto& taint : site.node->taints) {
      if (taint.effect != "PreferNoSchedule" && !model::tolerated(taint, pod.tolerations)) {
        return Objection{"has untolerated taint ", "have untolerated taint ", taint.key};
      }
    }
    return std::nullopt;
  };
}

Test node_selector(const Board& board, const Pod& pod) {
  struct Pair {
    std::string_view key;
    const Domains* domains;
    std::optional<std::size_t> wanted;  // Unset if no node has the value.
  };
  std::vector<Pair> pairs;
  for (const auto& [key, value] : pod.node_rules->selector) {
    const auto& domains = board.domains(key);
    const auto number = domains.numbers.find(value);
    pairs.push_back({key, &domains});
    if (number != domains.numbers.end()) pairs.back().wanted = number->second;
  }
  if (pairs.empty()) return {};
  return [pairs = std::move(pairs)](const Site& site) -> Finding {
    for (const auto& [key, domains, wanted] : pairs) {
      if (domains->of(site) != wanted) {
        return Objection{"does not match node selector ", "do not match node selector ", key};
      }
    }
    return std::nullopt;
  };
}

Test node_affinity(const Board& /*board*/, const Pod& pod) {
  const auto& required = pod.node_rules->required;
  if (!required.terms) return {};
  return [&required, names = named_nodes(*required.terms)](const Site& site) -> Finding {
    const auto& node = *site.node;
    if ((!names || std::ranges::count(*names, node.name) > 0) && required.matches(node.name, node.labels)) {
      return std::nullopt;
    }
    return Objection{"does not match its node affinity", "do not match its node affinity"};
  };
}

Test volume_topology(const Board& board, const Pod& pod) {
  std::vector<const model::PersistentVolume*> volumes;
  for (const auto& claim : pod.claims) {
    const auto* volume = board.cluster().volume_of(claim);
    if (volume != nullptr && !volume->reach->everywhere()) volumes.push_back(volume);
  }
  if (volumes.empty()) return {};
  return [volumes = std::move(volumes)](const Site& site) -> Finding {
    for (const auto* volume : volumes) {
      if (!volume->reach->includes(site.node->labels)) {
        return Objection{"cannot reach volume ", "cannot reach volume ", volume->name};
      }
    }
    return std::nullopt;
  };
}

Test host_ports(const Board& /*board*/, const Pod& pod) {
  const auto& wanted = pod.needs->host_ports;
  if (wanted.empty()) return {};
  return [&wanted](const Site& site) -> Finding {
    for (const auto* other : site.load->with_host_ports) {
      if (std::ranges::find_first_of(wanted, other->needs->host_ports, &model::HostPort::clashes_with) !=
          wanted.end()) {
        return Objection{"has its host port in use", "have its host port in use"};
      }
    }
    return std::nullopt;
  };
}

Test resources(const Board& board, const Pod& pod) {
  return [&board, &wanted = pod.needs->requests](const Site& site) -> Finding {
    const auto& offered = site.node->allocatable;
    const auto& taken = site.load->requested;
    // A node that is overcommitted in something that the pod does not ask for will do.
    const auto lacks = [](model::Amount amount, model::Amount free) { return amount > 0 && amount > free; };
    if (lacks(wanted.pods, offered.pods - taken.pods)) {
      return Objection{"has too many pods", "have too many pods"};
    }
    if (lacks(wanted.cpu, offered.cpu - taken.cpu)) return Objection{"lacks ", "lack ", "cpu"};
    if (lacks(wanted.memory, offered.memory - taken.memory)) return Objection{"lacks ", "lack ", "memory"};
    for (const auto& [name, amount] : wanted.others) {
      if (offered.of(name) == 0 && board.comes_from_dra(name)) continue;
      if (lacks(amount, offered.of(name) - taken.of(name))) return Objection{"lacks ", "lack ", name};
    }
    return std::nullopt;
  };
}

// Like the scheduler, it passes a node whose CSINode does not list the driver.
Test attach_limit(const Board& board, const Pod& pod) {
  std::map<std::string_view, Handles> by_driver;
  for (const auto& claim : pod.claims) {
    const auto* volume = board.cluster().volume_of(claim);
    if (volume != nullptr && !volume->driver.empty()) by_driver[volume->driver].insert(volume->handle);
  }
  if (by_driver.empty()) return {};
  return [&board, by_driver = std::move(by_driver)](const Site& site) -> Finding {
    for (const auto& [driver, wanted] : by_driver) {
      if (!has_slots(board, site, driver, wanted)) {
        return Objection{"is at the volume limit of ", "are at the volume limit of ", driver};
      }
    }
    return std::nullopt;
  };
}

Test topology_spread(const Board& board, const Pod& pod) {
  const auto& constraints = pod.peer_rules->required_spread;
  if (constraints.empty()) return {};
  return [spreads = measure_spread(board, pod, constraints)](const Site& site) -> Finding {
    for (const auto& spread : spreads) {
      const auto& key = spread.constraint->topology_key;
      if (!spread.domains->cover(site)) return Objection{"lacks label ", "lack label ", key};
      if (spread.pods_at(site) + (spread.selects_self ? 1 : 0) - spread.minimum >
          spread.constraint->max_skew) {
        return Objection{"would skew its spread over ", "would skew its spread over ", key};
      }
    }
    return std::nullopt;
  };
}

Test pod_affinity(const Board& board, const Pod& pod) {
  const auto& terms = pod.peer_rules->affinity;
  if (terms.empty()) return {};
  const auto matches_all = [&](const Pod& other) {
    return std::ranges::all_of(terms, [&](const auto& term) { return board.selects(term, other); });
  };
  std::vector<std::pair<const Domains*, DomainSums>> peers;
  peers.reserve(terms.size());
  for (const auto& term : terms) peers.emplace_back(&board.domains(term.topology_key), DomainSums());
  board.each_selected(terms.front(), [&](const Pod& other, const Site& site) {
    if (!matches_all(other)) return;
    for (auto& [domains, sums] : peers) sums.add(*domains, site, 1);
  });
  // The first of a group that wants to be together has to start somewhere.
  const bool first =
      matches_all(pod) && std::ranges::all_of(peers, [](const auto& each) { return each.second.empty(); });
  return [peers = std::move(peers), first](const Site& site) -> Finding {
    for (const auto& [domains, sums] : peers) {
      if (first ? !domains->cover(site) : sums.at(site) == 0) {
        return Objection{"does not match its pod affinity", "do not match its pod affinity"};
      }
    }
    return std::nullopt;
  };
}

Test pod_anti_affinity(const Board& board, const Pod& pod) {
  DomainSums shunned;
  for (const auto& term : pod.peer_rules->anti_affinity) {
    const auto& domains = board.domains(term.topology_key);
    board.each_selected(term, [&](const Pod& /*other*/, const Site& site) { shunned.add(domains, site, 1); });
  }
  DomainSums shunning;
  board.each_selecting(pod, &model::PeerRules::anti_affinity, [&](const auto& term, const Site& site) {
    shunning.add(board.domains(term.topology_key), site, 1);
  });
  if (shunned.empty() && shunning.empty()) return {};
  return [shunned = std::move(shunned), shunning = std::move(shunning)](const Site& site) -> Finding {
    if (shunned.at(site) > 0) return Objection{"breaks its pod anti-affinity", "break its pod anti-affinity"};
    if (shunning.at(site) > 0) {
      return Objection{"breaks another pod's anti-affinity", "break another pod's anti-affinity"};
    }
    return std::nullopt;
  };
}

std::optional<Objection> first_objection(std::span<const Test> tests, const Site& site) {
  for (const auto& test : tests) {
    if (!test) continue;
    if (auto objection = test(site)) return objection;
  }
  return std::nullopt;
}

}  // namespace refit::placement
