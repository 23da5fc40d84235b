#include "planner/gate/line.hpp"

#include <algorithm>
#include <bit>

#include "base/sets.hpp"
#include "planner/gate/protection.hpp"

namespace refit::gate {
namespace {

int scale_of(std::size_t nodes) { return nodes > 1 ? static_cast<int>(std::bit_width(nodes)) : 0; }

// All but the scale of its jobs.
Burden burden_of(const planner::Cluster& cluster, const Policies& policies, const model::Node& node,
                 const std::vector<Claim>& claims, planner::Names& jobs) {
  Burden burden;
  if (std::ranges::none_of(claims, [](const Claim& each) { return each.moves_pods && each.can_start; }))
    return burden;
  for (const auto* pod : pods_to_move(cluster, node)) {
    if (pod->terminating) continue;
    ++burden.pods;
    if (pod->runs_to_completion)
      burden.began =
          std::exchange(burden.runs_jobs, true) ? std::min(burden.began, pod->created) : pod->created;
    burden.gpus += pod->needs->requests.gpus();
    if (auto job = job_of(*pod, policies); !job.empty()) jobs.insert(std::move(job));
  }
  const auto awaited = awaited_pods(cluster, node, claims, policies);
  if (awaited.empty()) return burden;
  burden.waits = burden.runs_jobs = true;
  burden.began = std::ranges::min(awaited, {}, &model::Pod::created)->created;
  if (const auto hold = model::Hold::readable(node.annotations)) burden.yields = hold->yields;
  return burden;
}

}  // namespace

const Claim* Line::Place::claim_of(const model::HolderId& work) const {
  const auto found = std::ranges::find(claims, work, &Claim::work);
  return found == claims.end() ? nullptr : &*found;
}

bool Line::update(const std::string& node, std::vector<Claim> claims) {
  const auto known = places_.find(node);
  if (known == places_.end() ? claims.empty() : known->second.claims == claims) return false;
  if (claims.empty()) {
    set_jobs(node, known->second, {});
    places_.erase(known);
  } else {
    places_[node].claims = std::move(claims);
    touched_.insert(node);
  }
  return true;
}

void Line::touch(const std::string& node) {
  if (places_.contains(node)) touched_.insert(node);
}

void Line::touch_all() {
  for (const auto& item : places_) touched_.insert(item.first);
}

// The job's other nodes are touched only as its size doubles or halves, or its start would cost the square.
void Line::set_jobs(const std::string& node, Place& place, planner::Names jobs) {
  std::vector<std::string> changed;
  std::ranges::set_symmetric_difference(place.jobs, jobs, std::back_inserter(changed));
  place.jobs = std::move(jobs);
  for (const auto& job : changed) {
    auto& nodes = nodes_by_job_[job];
    const auto before = scale_of(nodes.size());
    set_membership(nodes, node, place.jobs.contains(job));
    if (scale_of(nodes.size()) != before) touched_.insert(nodes.begin(), nodes.end());
    if (nodes.empty()) nodes_by_job_.erase(job);
  }
}

std::vector<std::string> Line::weigh(const planner::Cluster& cluster, const Ledger& ledger, Instant now) {
  std::vector<std::string> changed;
  while (!touched_.empty()) {
    for (const auto& name : std::exchange(touched_, {})) {
      const auto found = places_.find(name);
      if (found == places_.end()) continue;
      auto& place = found->second;
      planner::Names jobs;
      auto burden =
          burden_of(cluster, ledger.policies_of(name), *cluster.nodes.get(name), place.claims, jobs);
      set_jobs(name, place, std::move(jobs));
      burden.job_scale = scale_of(nodes_of(largest_job(place)).size());
      const auto note = [&](std::optional<Instant>& since, bool holds) {
        since = holds ? std::optional(since.value_or(now)) : std::nullopt;
      };
      note(place.free_since, !burden.waits);
      note(place.jobless_since, !burden.runs_jobs);
      note(place.next_since, place.is_next());
      if (std::exchange(place.burden, burden) != burden) changed.push_back(name);
    }
  }
  return changed;
}

const Line::Place* Line::find(std::string_view node) const {
  const auto found = places_.find(node);
  return found == places_.end() ? nullptr : &found->second;
}

Burden Line::burden(std::string_view node) const {
  const auto* place = find(node);
  return place != nullptr ? place->burden : Burden{};
}

const planner::Names& Line::nodes_of(std::string_view job) const {
  static const planner::Names none;
  const auto found = nodes_by_job_.find(job);
  return found == nodes_by_job_.end() ? none : found->second;
}

std::string_view Line::largest_job(const Place& place) const {
  const auto largest =
      std::ranges::max_element(place.jobs, {}, [&](const std::string& job) { return nodes_of(job).size(); });
  return largest == place.jobs.end() ? std::string_view() : *largest;
}

std::string Line::describe(std::string_view node) const {
  const auto* place = find(node);
  if (place == nullptr) return {};
  const auto& burden = place->burden;
  if (burden.waits) return "it has pods that must end first";
  if (burden.pods == 0) return "it is idle";
  auto text = fmt::format("it has {} {} to move", burden.pods, burden.pods == 1 ? "pod" : "pods");
  if (burden.gpus > 0) text += fmt::format(", with {} {}", burden.gpus, burden.gpus == 1 ? "GPU" : "GPUs");
  if (const auto job = largest_job(*place); burden.job_scale > 0)
    text += fmt::format(", and goes with the other nodes of job {}", job);
  return text;
}

}  // namespace refit::gate
