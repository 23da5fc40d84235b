#include "planner/core/daemon_pods.hpp"

#include "model/config_map.hpp"

namespace refit::planner {
namespace {

// The kubelet dates a pod's readiness by the node's clock, which may be wrong by any amount. So that time
// only tells one spell from the next.
Instant first_seen_ready(NodePass& pass, const model::DaemonSet& set, const model::Pod& pod) {
  const auto spell = model::short_digest(pod.uid + pod.daemon->containers + format_time(*pod.ready_since));
  auto& text = pass.node.annotations[std::string(model::own::ready_pods)];
  json::object notes = JsonView(parse_json(text).value_or(nullptr)).object();
  const JsonView noted(notes[set.uid]);
  if (const auto seen = parse_time(noted["seen"].text()); seen && noted["spell"].text() == spell)
    return *seen;
  const Instant seen = std::chrono::ceil<std::chrono::seconds>(pass.now);
  notes[set.uid] = json::object{{"spell", spell}, {"seen", format_time(seen)}};
  text = to_text(notes);
  return seen;
}

}  // namespace

std::vector<const model::Pod*> daemon_pods(const NodePass& pass, const model::DaemonSet& set) {
  auto pods = pass.pods();
  std::erase_if(pods,
                [&](const model::Pod* pod) { return pod->controller->uid != set.uid || pod->ns != set.ns; });
  return pods;
}

std::string daemon_set_fault(NodePass& pass, const model::DaemonSet& set, const model::Hold* hold) {
  const auto pods = daemon_pods(pass, set);
  if (pods.empty()) return set.belongs_on(pass.stored) ? "has no pod here" : "";
  const auto& pod = *pods.front();
  if (pods.size() > 1 || pod.terminating) return fmt::format("is replacing its pod {}", pod.name);
  if (!pass.stored.ready()) return "is on a node that is not Ready";
  if (!pod.ready()) {
    const auto& trouble = pod.daemon->trouble;
    return fmt::format("has pod {}, which is not ready{}", pod.name,
                       trouble.empty() ? "" : " (" + trouble + ")");
  }
  if (hold != nullptr && pass.stored.boot_id != hold->boot_id &&
      model::value_of(hold->containers, set.uid) == pod.daemon->containers) {
    return fmt::format("has pod {}, which has not started since the reboot", pod.name);
  }
  if (hold != nullptr && hold->disturbed && hold->cordons() && set.min_ready > Duration::zero() &&
      !pass.reached(first_seen_ready(pass, set, pod) + set.min_ready)) {
    return fmt::format("has pod {}, which has yet to stay ready for its minReadySeconds", pod.name);
  }
  return {};
}

void forget_ready_pods(NodePass& pass) {
  auto& annotations = pass.node.annotations;
  if (const auto notes = annotations.find(model::own::ready_pods); notes != annotations.end())
    annotations.erase(notes);
}

}  // namespace refit::planner
