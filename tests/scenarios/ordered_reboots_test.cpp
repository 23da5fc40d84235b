// A reboot is judged by the boot ID at which it was ordered.
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class OrderedReboots : public Scenario {
 protected:
  std::string boot_id() { return world.node("a")["status"]["nodeInfo"]["bootID"].string(); }
  std::vector<std::string> orders() { return env_of("interrupt", "REFIT_ORDERED_AT_BOOT"); }

  // Keeps the interrupt's pod from the server, and returns it.
  std::string intercept_interrupt() {
    connection->inject([this](const kube::Request& request) {
      if (!request.path.ends_with(runs_path) || !request.body_text().contains("-interrupt-reboot"))
        return sim::Fault();
      intercepted_ = request.body_text();
      return sim::Fault::refuse(500);
    });
    EXPECT_TRUE(world.run_until([&] { return !intercepted_.empty(); }, 10min));
    connection->inject({});
    return std::exchange(intercepted_, {});
  }

  void replace_machine() {
    world.remove(kube::nodes, "a");
    world.run_for(5s);
    nodes("a");
  }

 private:
  std::string intercepted_;
};

TEST_F(OrderedReboots, AReplacementPodNamesTheSameBoot) {
  nodes("a");
  const auto first = boot_id();
  rebooting();
  run_to("a", "demo:interrupt");
  world.run_for(20s);
  world.remove(kube::pods, step_pods().at(0).key());
  settle();
  EXPECT_THAT(orders(), testing::ElementsAre(first, first));
  EXPECT_EQ(reboots(), "1");
}

TEST_F(OrderedReboots, OneBeforeTheConfigHasRunIsNotTheOrderedOne) {
  nodes("a");
  slow("demo-config", 1min);
  rebooting();
  run_to("a", "demo:config");
  world.run_for(10s);
  world.kubelets().reboot("a");
  run_to("a", "reboot");
  const auto second = boot_id();
  settle();
  EXPECT_THAT(orders(), testing::Each(second));
  EXPECT_EQ(reboots(), "2");
}

TEST_F(OrderedReboots, NewConfigAfterAFailingOneIsANewOrder) {
  nodes("a");
  fail("interrupt");
  skyhook("packages: {demo: {interrupt: {type: reboot}, configMap: {k: one}}}");
  settle();
  world.kubelets().reboot("a");
  world.run_for(5min);
  const auto second = boot_id();
  edit("packages: {demo: {configMap: {k: two}}}");
  run_to("a", "demo:interrupt reboot demo:config");
  mend();
  settle();
  EXPECT_EQ(orders().back(), second);
  EXPECT_EQ(reboots(), "2");
}

TEST_F(OrderedReboots, AnUninstallNamesItsOwnBoot) {
  nodes("a");
  skyhook("packages: {demo: {interrupt: {type: reboot}, uninstall: {enabled: true}}}");
  settle();
  const auto second = boot_id();
  world.remove(rollouts, "demo");
  settle();
  EXPECT_EQ(orders().back(), second);
  EXPECT_EQ(reboots(), "2");
}

TEST_F(OrderedReboots, ANodeWithNoBootIdIsStillRebooted) {
  nodes("a");
  world.patch(kube::nodes, "a", "status: {nodeInfo: {bootID: ''}}", sim::Part::Status);
  forget_stories();
  rebooting();
  settle();
  EXPECT_THAT(orders(), testing::ElementsAre("", ""));
  EXPECT_EQ(story("a"), one_reboot);
}

TEST_F(OrderedReboots, ANewMachineUnderTheSameNameIsNotRebootedUnasked) {
  nodes("a");
  rebooting();
  const auto late = intercept_interrupt();
  stop();
  replace_machine();
  world.apply(late);
  settle();
  EXPECT_FALSE(orders().empty());
  EXPECT_EQ(reboots(), "0");
}

TEST_F(OrderedReboots, TheOldMachinesPodDoesNotStandForTheNewOnesReboot) {
  nodes("a");
  rebooting();
  const auto late = intercept_interrupt();
  stop();
  replace_machine();
  restart();
  intercept_interrupt();
  world.apply(late);
  settle();
  EXPECT_EQ(reboots(), "1");
  EXPECT_EQ(statuses(), "complete");
}

}  // namespace
}  // namespace refit::scenarios
