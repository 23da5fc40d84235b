#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/settings.hpp"
#include "past.hpp"
#include "random.hpp"
#include "sim/world.hpp"

namespace refit::simulation {

using sim::maintenance_policies;

inline constexpr std::string_view operator_namespace = "skyhook";
inline constexpr std::string_view zone_label = "zone";
inline constexpr std::string_view pool_label = "pool";
inline constexpr std::string_view protected_label = "protected";
inline constexpr std::string_view gang_label = "jobset.sigs.k8s.io/jobset-uid";
inline constexpr std::string_view control_plane_label = "node-role.kubernetes.io/control-plane";
inline constexpr std::string_view held_label = "example.com/held";
inline constexpr std::string_view quarantine_annotation = "quarantineHealthEvent";
inline constexpr std::string_view ignore_label = "skyhook.nvidia.com/ignore";

// Some seeds have one node that is in trouble from the start, and stays so after the other faults stop.
inline constexpr std::string_view sick_node = "sick";
enum class Sickness { None, Dead, Ignored, Tainted, Malformed };

// The deeds whose share of the seeds is reported.
inline constexpr std::string_view evictions = "pods evicted";
inline constexpr std::string_view reboots = "reboots for a package";

struct Violation {
  int promise = 0;
  std::string rule;  // The same words for every seed, so that failures can be grouped.
  std::string detail;
};

struct Outcome {
  using Counts = std::map<std::string, std::int64_t, std::less<>>;

  Counts faults;                      // What was done to the operator.
  Counts deeds;                       // What it did, which shows that the checker had something to judge.
  std::vector<Violation> violations;  // The first of each rule.
  Duration simulated{};
};

// What the parts of one seed's run share.
class Scene {
 public:
  // Says what it did, or nothing if it found nothing to do.
  using Act = std::function<std::string()>;
  using Task = std::function<void()>;

  Scene(std::uint64_t seed, bool tracing);

  // Adds to what the history may choose from. Each seed leaves some acts out, so that the rest meet more
  // often.
  void offer(std::string name, int weight, Act act);
  void perform_some_act();
  // Undoes a fault or a blocker after a while, or when the blockers are cleared if that is sooner.
  void mend_later(Task mend, Duration longest = 5min);
  void mend_everything();

  // Most often one that is held. Never the sick one.
  [[nodiscard]] std::string some_node();
  [[nodiscard]] Object some(const kube::Resource& resource);

  // As the admin. A missing object is no error.
  void patch(const kube::Resource& resource, std::string_view key, const json::value& changes,
             sim::Part part = sim::Part::Main);
  void remove(const kube::Resource& resource, std::string_view key);
  void create(const kube::Resource& resource, json::object metadata, json::value spec);
  void label(std::string_view node, std::string_view key, const json::value& value);

  [[nodiscard]] const sim::Store::Objects& all(const kube::Resource& resource) {
    return world.api().store().all(resource);
  }
  // Whether the pod was ordered for an earlier node of the same name. No precondition can tie it to that
  // node, and the operator may delete it too late.
  [[nodiscard]] bool is_inherited(const Object& pod) const;
  // What an operator made: the pod, or its Job.
  [[nodiscard]] const Past::State& origin_of(const Object& pod) const;
  // The states of an object that the sender of the arriving write may have taken for the present one.
  [[nodiscard]] Past::States believable(const kube::Resource& resource, std::string_view key) const {
    return past.since(resource, key, arriving->heard(resource));
  }

  // A fault, and a deed. Each is first named with 0, so that one that never comes is noticed.
  void count(std::string_view name, std::int64_t amount = 1);
  void witness(std::string_view name, std::int64_t amount = 1);
  void tell(std::string_view text);
  void violate(int promise, std::string rule, std::string detail);

  const bool tracing;
  Random random;
  sim::World world;
  Past past;
  Outcome outcome;
  model::Settings settings;  // The operators'.
  Sickness sickness = Sickness::None;
  const bool is_busy = random.chance(20);  // Most nodes begin with a job that policies protect.
  bool stormy = true;                      // Faults are still being injected.
  std::string leader;
  std::vector<Task> between_leaders;        // Run when one is deposed.
  std::set<std::string> paths_written;      // To which an operator has sent a write, whatever became of it.
  std::shared_ptr<const Sending> arriving;  // Of the operator's write that the server is handling.

 private:
  struct Offer {
    std::string name;
    Act act;
  };

  std::vector<Offer> offers_;  // Each as often as its weight.
  std::vector<Task> mends_;
};

[[nodiscard]] inline bool by_operator(const sim::Change& change) {
  return change.writer.starts_with("operator");
}
// A Job's pods are kept after they have ended, for their logs.
[[nodiscard]] inline bool is_live_step(const Object& pod) {
  return pod.ns() == operator_namespace && !(pod.finished() && pod.controller()["kind"].text() == "Job");
}
[[nodiscard]] inline bool is_over(const Object& job) {
  return job.condition("Complete") || job.condition("Failed");
}
[[nodiscard]] inline bool lacks_network(const Object& node) {
  return node.condition("NetworkUnavailable")["status"].text() == "True";
}
[[nodiscard]] inline bool is_quarantined(const Object& node) {
  return !node.annotation(quarantine_annotation).empty();
}
[[nodiscard]] json::value yaml(std::string_view text);
// For selectors that have only matchLabels.
[[nodiscard]] bool selects(JsonView selector, const Object& object);

}  // namespace refit::simulation
