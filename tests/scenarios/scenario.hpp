#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.hpp"
#include "fixtures.hpp"
#include "sim/world.hpp"
#include "subject.hpp"

namespace refit::scenarios {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Text = std::string_view;

// The operator's engine in a simulated cluster, which starts on Thursday 2026-01-01 at 00:00 UTC.
//
// Specs are the inside of a YAML flow mapping, and lists of names are separated by spaces. In every scenario,
// a pod may be evicted only from a cordoned node, and an interrupt may start only on one.
class Cluster {
 public:
  explicit Cluster(const sim::Timing& timing = {});

  sim::World world;
  model::Settings settings;  // Read by restart().
  engine::Dialer dial;       // Likewise.
  sim::Connection* connection = nullptr;

  // The engine runs from the start. stop() is a sudden death.
  void stop();
  void restart();
  void settle();
  // Runs until the word is in the node's story.
  void run_to(Text node, Text word);

  // Each has four CPUs.
  void nodes(Text names, const sim::NodeOptions& options = {});
  void patch_node(Text name, Text patch);
  void label(Text node, Text key, std::optional<Text> value);
  void annotate(Text node, Text key, std::optional<Text> value);
  // Both wait until the pods run. A single pod has a controller that does nothing, unless it is `bare`.
  void workload(const sim::Workload& workload);
  void pod(Text name, Text node, Text metadata = "", Text spec = "");
  // A pod that a PodDisruptionBudget keeps on the node until free_pod().
  void guarded_pod(Text name, Text node);
  void free_pod(Text name);

  // A new package is example.com/NAME at 1.0.0 unless it says otherwise.
  void skyhook(Text spec, Text name = "demo");
  // One package, named as the Skyhook is, that needs a reboot.
  void rebooting(Text more_spec = "", Text name = "demo");
  void edit(Text spec, Text name = "demo");
  // Sets or removes the annotation "pause" or "disable".
  void control(Text which, bool on, Text name = "demo");
  void deployment_policy(Text spec);  // Called "steps".
  void policy(Text spec, Text name = "fleet");
  void node_hold(Text name, Text spec);
  void create(const kube::Resource& resource, Text kind, Text name, const json::value& spec);

  // These apply to containers of that name, on one node or on all, until mend().
  void fail(Text container, Text node = "");
  void slow(Text container, Duration duration, Text node = "");
  void behave(Text container, Text node, std::function<void(sim::Fate&)> change);
  // For a test that gives the world a behaviour of its own.
  void apply_quirks(const sim::Launch& launch, sim::Fate& fate);
  void mend() { quirks_.clear(); }
  // Also deletes failed Jobs, which unlike pods are not tried again by themselves.
  void mend_and_retry();

  // What has happened on a node since this was last asked: cordon, uncordon, reboot, evict:APP, and
  // PACKAGE:STAGE for each step pod or Job, or part of a visit that begins.
  std::string story(Text node);
  // The parts of each visit that has been made since this was last asked, in brackets.
  std::string visits(Text node);
  void forget_stories();
  int most_cordoned = 0;  // At once, since forget_stories().
  std::string cordon_order;

  [[nodiscard]] std::string cordoned() const;
  [[nodiscard]] std::string reboots() const;  // Of each node.
  [[nodiscard]] std::string statuses(Text name = "demo") const;
  [[nodiscard]] std::string entries(Text node,
                                    Text name = "demo") const;  // "PACKAGE|VERSION STAGE/STATE, ..."
  [[nodiscard]] JsonView status(Text name = "demo") const;      // Until the world next runs.
  // "STATUS REASON: MESSAGE", or "absent".
  [[nodiscard]] std::string condition(Text type, Text name = "demo") const;
  [[nodiscard]] std::string condition(const kube::Resource& resource, Text name, Text type) const;
  [[nodiscard]] std::string events(Text reason) const;  // A line each: "TYPE KIND/NAME: MESSAGE".
  // Without those that a Job has kept after they ended.
  [[nodiscard]] std::vector<sim::Object> step_pods() const;
  // Runs until there is one.
  sim::Object step_pod();
  // The variable in each run of the container.
  [[nodiscard]] std::vector<std::string> env_of(Text container, Text variable, Text node = "");
  // Summed over the series that have all these label values. -1 if there is none.
  [[nodiscard]] std::int64_t gauge(Text name, Text label_values = "") const;
  [[nodiscard]] model::Metrics metrics() const { return engine_->metrics(); }

 private:
  struct Quirk {
    std::string container;
    std::string node;
    std::function<void(sim::Fate&)> change;
  };

  [[nodiscard]] json::value skyhook_spec(Text spec, Text name) const;
  void note_node(const sim::Change& change);
  void note_pod(const sim::Change& change);
  void tell(Text node, Text word);

  std::vector<Quirk> quirks_;
  StringMap stories_;
  StringMap visits_;
  std::set<std::string> parts_told_;
  std::optional<engine::Engine> engine_;
};

class Scenario : public testing::Test, public Cluster {
 public:
  using Cluster::Cluster;
};

inline constexpr Text one_reboot =
    "cordon demo:apply demo:config demo:interrupt reboot demo:post-interrupt uncordon";
// Where the operator asks for a step to be run.
inline const std::string runs_path = api.runs_jobs ? "/jobs" : "/pods";
// A Skyhook's second, since its spec is rewritten once in the normal form.
inline const int first_generation = api.runs_jobs ? 1 : 2;
inline constexpr Text bare = "ownerReferences: null";
inline constexpr Text all_at_once = "interruptionBudget: {percent: 100}";
inline constexpr Text one_at_a_time = "interruptionBudget: {count: 1}";
inline const std::string state_key = named("skyhook.nvidia.com/nodeState_demo");
inline const std::string ignore_key = named("skyhook.nvidia.com/ignore");

[[nodiscard]] json::value mapping(Text inside);
[[nodiscard]] std::ptrdiff_t occurrences(Text text, Text part);

}  // namespace refit::scenarios
