#include <gtest/gtest.h>

#include "base/yaml.hpp"
#include "planner/steps/step.hpp"

namespace refit::steps {
namespace {

json::value yaml(const std::string& members) { return parse_yaml("{" + members + "}").value().at(0); }

// The one step on a node, from the kubelet's and the Job controller's words.
class Steps : public testing::Test {
 protected:
  static std::string metadata(std::string_view name, std::string_view owner, std::string_view stage) {
    return fmt::format(
        R"(metadata: {{name: {0}, uid: {0}, namespace: skyhook, labels: {{skyhook.nvidia.com/name: demo}},
        annotations: {{skyhook.nvidia.com/package: '{{"name": "aa", "stage": "{2}"}}'}},
        ownerReferences: [{{controller: true, kind: {1}, name: demo, uid: demo}}]}})",
        name, owner, stage);
  }
  std::string spec(std::string_view stage) const {
    return stage == "interrupt"
               ? fmt::format("{{nodeName: a, initContainers: [{{name: interrupt, args: [{}]}}]}}",
                             model::interrupt_payload({model::InterruptType::Reboot}))
               : fmt::format("{{nodeName: a, initContainers: [{{name: aa-apply, resources: {{{}}}}}]}}",
                             resources);
  }

  void pod(std::string_view stage, std::string_view status, std::string_view container,
           std::string_view owner = "Skyhook") {
    cluster.put(cluster.pods, model::Pod::from_json(yaml(fmt::format(
                                  "{}, spec: {}, status: {{initContainerStatuses: [{{name: {}, {}}}], {}}}",
                                  metadata("pod", owner, stage), spec(stage),
                                  stage == "interrupt" ? stage : "aa-apply", container, status))));
  }
  void job(std::string_view status, bool suspend = false) {
    cluster.put(cluster.jobs, model::Job::from_json(yaml(fmt::format(
                                  "{}, spec: {{suspend: {}, template: {{spec: {}}}}}, status: {{{}}}",
                                  metadata("demo", "NodeWright", "apply"), suspend, spec("apply"), status))));
  }

  std::string state(std::string_view ready = "True") const {
    static constexpr auto names =
        model::spelled("Running", "Suspended", "Failing", "Lost", "Failed", "Succeeded", "Skipped");
    const auto node = model::Node::from_json(yaml(fmt::format(
        "metadata: {{name: a}}, status: {{conditions: [{{type: Ready, status: '{}'}}]}}", ready)));
    const auto all = steps_on(cluster, node);
    if (all.size() != 1) return fmt::format("{} steps", all.size());
    const auto& step = all.front();
    return fmt::format("{}{}{}", names.at(step.state.index()), step.terminating ? ", stopping" : "",
                       step.trouble ? ": " + step.trouble->text : "");
  }

  planner::Cluster cluster;
  std::string resources;
};

TEST_F(Steps, APodsStateFollowsFromItsStatus) {
  struct Case {
    const char* stage;
    const char* status;
    const char* container;
    const char* state;
  };
  for (const auto& [stage, status, container, expected] : std::initializer_list<Case>{
           {"apply", "phase: Pending", "state: {}", "Running"},
           {"apply", "phase: Pending", "state: {terminated: {exitCode: 0}}", "Succeeded"},
           {"apply", "phase: Pending", "state: {terminated: {exitCode: 1, message: step a.sh exited 3}}",
            "Failing: step a.sh exited 3"},
           {"apply", "phase: Pending", "state: {terminated: {exitCode: 137, reason: OOMKilled}}",
            "Failing: container aa-apply exited 137 (out of memory)"},
           {"apply", "phase: Pending", "state: {terminated: {exitCode: 255, reason: Unknown}}",
            "Failing: container aa-apply was cut off, as when its node goes down"},
           {"apply", "phase: Pending", "state: {waiting: {reason: CrashLoopBackOff}}",
            "Failing: container aa-apply exited 1"},
           {"apply", "phase: Pending", "state: {waiting: {reason: CreateContainerError}}",
            "Failing: container aa-apply cannot start: CreateContainerError"},
           {"apply", "phase: Failed, reason: OutOfcpu", "state: {}",
            "Lost: the kubelet refused or ended its pod: OutOfcpu"},
           // Its own reboot kills it, but not over and over.
           {"interrupt", "phase: Pending", "state: {terminated: {exitCode: 143}}", "Running"},
           {"interrupt", "phase: Pending", "restartCount: 5, state: {terminated: {exitCode: 143}}",
            "Failing: container interrupt exited 143"},
           {"interrupt", "phase: Failed, reason: NodeShutdown", "state: {}", "Lost"}}) {
    pod(stage, status, container);
    EXPECT_EQ(state(), expected) << stage << ", " << status << ", " << container;
  }
}

TEST_F(Steps, AMemoryLimitIsNamedWhetherOrNotTheAgentOutlivesTheKill) {
  resources = "limits: {memory: 96Mi}";
  const std::string named =
      "(out of memory, with a limit of 96Mi; raise resources.memoryLimit, or the LimitRange's default)";
  pod("apply", "phase: Pending", "state: {terminated: {exitCode: 137, reason: OOMKilled}}");
  EXPECT_EQ(state(), "Failing: container aa-apply exited 137 " + named);
  pod("apply", "phase: Pending",
      R"(state: {terminated: {exitCode: 1, reason: OOMKilled, message: "step a.sh exited 2\ncc: Killed"}})");
  EXPECT_EQ(state(), "Failing: step a.sh exited 2 " + named + "\ncc: Killed");
  pod("apply", "phase: Pending", "state: {terminated: {exitCode: 137, reason: Error}}");
  EXPECT_EQ(state(), "Failing: container aa-apply exited 137 (perhaps " + named.substr(1));
  pod("apply", "phase: Pending", "state: {terminated: {exitCode: 1, message: step a.sh exited 2}}");
  EXPECT_EQ(state(), "Failing: step a.sh exited 2");
}

TEST_F(Steps, ARebootIsNotJudgedWhileItsNodeIsDown) {
  pod("interrupt", "phase: Pending", "state: {terminated: {exitCode: 1}}");
  EXPECT_EQ(state("Unknown"), "Running");
  EXPECT_EQ(state(), "Failing: container interrupt exited 1");
}

TEST_F(Steps, AJobHasFailedOnlyOnceItsLastPodHasEnded) {
  job("conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]");
  pod("apply", "phase: Pending", "state: {running: {}}", "Job");
  EXPECT_EQ(state(), "Running");
  pod("apply", "phase: Failed", "state: {terminated: {exitCode: 2}}", "Job");
  EXPECT_EQ(state(), "Failed: container aa-apply exited 2");
  pod("apply", "phase: Failed, reason: OutOfcpu", "state: {}", "Job");
  EXPECT_EQ(state(), "Lost: the kubelet refused or ended its pod: OutOfcpu");
}

TEST_F(Steps, AJobIsSuspendedOnlyOnceItHasNoPod) {
  job("terminating: 1, conditions: [{type: Suspended, status: 'True'}]", true);
  EXPECT_EQ(state(), "Running");
  job("conditions: [{type: Suspended, status: 'True'}]", true);
  EXPECT_EQ(state(), "Suspended");
}

TEST_F(Steps, APodThatOutlivesItsJobIsInTheWayUntilItEnds) {
  pod("apply", "phase: Pending", "state: {running: {}}", "Job");
  EXPECT_EQ(state(), "Running, stopping");
  pod("apply", "phase: Succeeded", "state: {terminated: {exitCode: 0}}", "Job");
  EXPECT_EQ(state(), "0 steps");
}

}  // namespace
}  // namespace refit::steps
