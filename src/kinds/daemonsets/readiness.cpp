#include "kinds/daemonsets/readiness.hpp"

#include "base/text.hpp"

namespace refit::daemonsets {
namespace {

std::string nodes_lacking(const Rollout& rollout, std::size_t component, Lack lack) {
  std::vector<std::string> nodes;
  for (const auto& [node, report] : rollout.reports) {
    if (component < report.lacks.size() && report.lacks[component] == lack) nodes.push_back(node);
  }
  return some_of(nodes, 3);
}

std::string some_nodes(const planner::Names& nodes) { return some_of({nodes.begin(), nodes.end()}, 3); }

}  // namespace

// The first row that applies decides, under either update strategy.
Readiness readiness_of(const Rollout& rollout, std::size_t component) {
  const auto& [spec, members] = rollout.components[component];
  Readiness found;
  std::vector<std::string_view> hashes;
  for (const auto& member : members) {
    if (!member.stale()) hashes.push_back(member.hash);
    found.desired += member.set->desired;
    found.updated += member.set->updated;
    found.available += member.set->available;
  }
  found.revision = join(hashes, ",");
  const auto verdict = [&](bool ready, const char* reason, std::string message) {
    found.ready = ready;
    found.reason = reason;
    found.message = std::move(message);
    return std::move(found);
  };
  if (members.empty()) return verdict(spec->optional, "Missing", "has no DaemonSet in namespace " + spec->ns);
  if (hashes.size() < members.size()) return verdict(false, "Stale", "has no current revision yet");
  if (found.desired < spec->min_nodes) {
    return verdict(false, "TooFewNodes",
                   fmt::format("is wanted on {} nodes, and minNodes is {}", found.desired, spec->min_nodes));
  }
  if (found.desired == 0) return verdict(true, "NoNodes", "is wanted on no node");

  const auto outdated = nodes_lacking(rollout, component, Lack::CurrentPod);
  const auto unready = nodes_lacking(rollout, component, Lack::ReadyPod);
  const auto is_short = [&](const char* reason, std::int64_t count, std::string_view state,
                            const std::string& nodes) {
    return verdict(false, reason,
                   fmt::format("has {} of {} pods {}{}", count, found.desired, state,
                               nodes.empty() ? "" : ", and lacks one on " + nodes));
  };
  if (found.updated < found.desired)
    return is_short("Outdated", found.updated, "updated", outdated.empty() ? unready : outdated);
  if (found.available < found.desired) return is_short("Unavailable", found.available, "available", unready);
  if (!outdated.empty()) return verdict(false, "Outdated", "has an old pod on " + outdated);
  if (!unready.empty()) return verdict(false, "Unavailable", "has no ready pod on " + unready);
  return verdict(true, "Ready", "is current on every node");
}

model::Condition readiness_of(const Rollout& rollout) {
  const auto no = [](std::string reason, std::string message) {
    return model::Condition{"Ready", false, std::move(reason), std::move(message)};
  };
  if (!rollout.object->problem.empty()) return no("InvalidSpec", rollout.object->problem);
  if (!rollout.conflict.empty()) return no("Conflict", rollout.conflict);
  if (rollout.object->deleting) return no("Deleting", "Its state is being removed from the nodes");
  for (std::size_t index = 0; index < rollout.components.size(); ++index) {
    const auto found = readiness_of(rollout, index);
    if (!found.ready)
      return no(found.reason,
                fmt::format("Component {} {}", rollout.components[index].spec->name, found.message));
  }
  if (!rollout.failed().empty()) return no("NodesFailed", "It has failed on " + some_nodes(rollout.failed()));
  auto busy = rollout.under_way();
  for (const auto& [node, report] : rollout.reports) {
    if (report.is_candidate()) busy.insert(node);
  }
  if (!busy.empty()) return no("Upgrading", "It has yet to finish on " + some_nodes(busy));
  return {"Ready", true, "Ready", "Every component is ready"};
}

}  // namespace refit::daemonsets
