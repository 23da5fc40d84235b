#include "operations_fixture.hpp"

namespace refit::scenarios {
namespace {

class BuiltInPlans : public OperationScenario {
 protected:
  BuiltInPlans() {
    nodes("cp1 cp2", {.labels = {{std::string(model::control_plane_label), ""}}});
    nodes("w");
    for (const Text node : {"cp1", "cp2", "w"}) kubelet(node, "v1.33.4");
    for (const Text node : {"cp1", "cp2"}) {
      world.apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver-{0}
  namespace: kube-system
  labels: {{component: kube-apiserver}}
  annotations: {{kubernetes.io/config.mirror: x}}
spec: {{nodeName: {0}, containers: [{{name: kube-apiserver, image: "registry.k8s.io/kube-apiserver:v1.33.4"}}]}})",
                              node));
    }
    world.apply(R"({apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config, namespace: kube-system},
                    data: {ClusterConfiguration: "kubernetesVersion: v1.33.4"}})");
    settle();
  }

  void kubelet(Text node, Text version) {
    world.patch(kube::nodes, node, fmt::format("status: {{nodeInfo: {{kubeletVersion: {}}}}}", version),
                sim::Part::Status);
  }
  void upgrade(Text version, Text name = "job") {
    operation(fmt::format("upgrade: {{kubernetesVersion: {}, binaries: {{command: [install]}}}}", version),
              name);
  }
  void expect_refusal(Text start, Text detail) {
    settle();
    EXPECT_THAT(ready(), testing::AllOf(StartsWith(start), HasSubstr(detail)));
    EXPECT_EQ(ran + cordon_order, "");
    EXPECT_TRUE(world.list(sim::task_groups).empty() && step_pods().empty());
    world.remove(sim::operations, "job");
  }
};

TEST_F(BuiltInPlans, AnUpgradeDoesEveryApiServerBeforeAnyKubeletAndASecondNeedsNoHold) {
  upgrade("v1.34.3");
  settle();
  EXPECT_EQ(
      ran.substr(ran.find("cp1:upgradeKubeadm")),
      "cp1:upgradeKubeadm cp1:kubeadmUpgradeApply cp1:waitControlPlane "
      "cp2:upgradeKubeadm cp2:kubeadmUpgradeNode cp2:waitControlPlane "
      "cp1:upgradeKubeletAndKubectl cp1:waitControlPlane cp2:upgradeKubeletAndKubectl cp2:waitControlPlane "
      "w:upgradeKubeadm w:kubeadmUpgradeNode w:upgradeKubeletAndKubectl");
  EXPECT_EQ(phase(), "Succeeded");
  EXPECT_EQ(most_cordoned, 1);
  EXPECT_EQ(cordoned(), "");

  forget_stories();
  upgrade("v1.34.3", "again");
  settle();
  EXPECT_EQ(phase("again"), "Succeeded");
  EXPECT_EQ(most_cordoned, 0);
}

TEST_F(BuiltInPlans, EachRefusalNamesTheOffenderAndTouchesNothing) {
  for (const auto& [version, detail] :
       {std::pair("v1.34.0-rc.1", "pre-release"),
        {"v2.0.0", "another major version"},
        {"v1.33.1", "the API server on node cp1 is at v1.33.4, which is newer"},
        {"v1.35.0", "upgrade to v1.34 first"}}) {
    upgrade(version);
    expect_refusal("False VersionSkew", detail);
  }
  for (const Text version : {"v1.30.9", "v1.34.4"}) {
    kubelet("w", version);
    upgrade("v1.34.3");
    expect_refusal("False VersionSkew", fmt::format("the kubelet on node w is at {}", version));
  }
  world.remove(kube::config_maps, "kube-system/kubeadm-config");
  operation("renewCertificates: {}");
  expect_refusal("False NotKubeadmCluster", "kubeadm-config");
}

TEST_F(BuiltInPlans, TheUpgradeOfTheFirstApiServerCannotBeSkipped) {
  exits["cp1:kubeadmUpgradeApply"] = 1;
  upgrade("v1.34.3");
  settle();
  answer("cp1", "recoveryMode: SkipFailedCommand");
  settle();
  EXPECT_THAT(ran, testing::EndsWith("cp1:upgradeKubeadm cp1:kubeadmUpgradeApply"));
  EXPECT_THAT(events("SkipRefused"), HasSubstr("Node cp1"));
}

TEST_F(BuiltInPlans, ARenewalWaitsForAnEarlierUpgradeAndRestartsOneNodeAtATime) {
  upgrade("v1.34.3");
  world.run_for(2s);
  operation("renewCertificates: {}", "certs");
  settle();
  EXPECT_THAT(ran,
              testing::EndsWith("w:upgradeKubeletAndKubectl cp1:preflight cp2:preflight "
                                "cp1:kubeadmRenewCertificates cp1:restartControlPlane cp1:waitControlPlane "
                                "cp2:kubeadmRenewCertificates cp2:restartControlPlane cp2:waitControlPlane"));
}

TEST_F(BuiltInPlans, AControlPlaneNodeThatIsDeletedFailsTheUpgrade) {
  upgrade("v1.34.3");
  run_to_command("cp1:upgradeKubeadm");
  world.remove(kube::nodes, "cp2");
  settle();
  EXPECT_EQ(phase(), "Failed");
  EXPECT_THAT(ran, Not(HasSubstr("upgradeKubeletAndKubectl")));
}

TEST_F(BuiltInPlans, AKubeletIsNotTakenUpTwoMinorVersionsButMayBeLeftOut) {
  for (const Text node : {"cp2", "w"}) {
    kubelet(node, "v1.32.7");
    upgrade("v1.34.3");
    expect_refusal("False VersionSkew", fmt::format("the kubelet on node {} is at v1.32.7", node));
    kubelet("cp2", "v1.33.4");
  }
  operation(
      "upgrade: {kubernetesVersion: v1.34.3, binaries: {command: [install]}, "
      "workerSelector: {matchLabels: {pool: gup}}}");
  settle();
  EXPECT_THAT(ran, Not(HasSubstr("w:")));
  EXPECT_EQ(ready(), R"(True Succeeded: every group has succeeded; )"
                     R"(group 05-upgrade-w: the node selector "pool=gup" matches no node)");
}

TEST_F(BuiltInPlans, AnOldWorkerThatJoinsDuringTheUpgradeIsNotTouched) {
  upgrade("v1.34.3");
  run_to_command("cp1:upgradeKubeadm");
  nodes("x");
  kubelet("x", "v1.32.7");
  settle();
  EXPECT_THAT(ran + " " + cordon_order, Not(HasSubstr("x")));
  EXPECT_THAT(ready(), testing::AllOf(StartsWith("False VersionSkew"), HasSubstr("node x is at v1.32.7")));
  world.remove(kube::nodes, "x");
  settle();
  EXPECT_EQ(phase(), "Succeeded");
}

TEST_F(BuiltInPlans, AWorkflowOfOnesOwnTakesAKubeletUpOneMinorVersionAtATime) {
  const auto kubelets = [&](Text name, const std::vector<Text>& versions) {
    std::string commands;
    for (const Text version : versions) {
      commands += fmt::format(
          "{{upgradeKubeletAndKubectl: {{kubernetesVersion: {}, binaries: {{command: [get]}}}}}},", version);
    }
    operation(fmt::format("custom: {{workflow: [{{metadata: {{name: g}}, spec: {{nodeSelector: {{}}, "
                          "template: {{spec: {{commands: [{}]}}}}}}}}]}}",
                          commands),
              name);
    settle();
  };
  kubelet("cp1", "v1.31.2");
  kubelets("leap", {"v1.33.4"});
  EXPECT_THAT(ready("leap"), StartsWith("False VersionSkew"));
  EXPECT_EQ(ran + cordon_order, "");
  world.remove(sim::operations, "leap");
  kubelets("steps", {"v1.32.7", "v1.33.4"});
  EXPECT_EQ(phase("steps"), "Succeeded");
}

TEST_F(BuiltInPlans, AWarningFromAHostBecomesAnEvent) {
  upgrade("v1.34.3");
  run_to_command("w:preflight");
  const host::CommandResult answer{.warning = "/usr/bin/kubelet belongs to dpkg"};
  for (const auto& pod : step_pods()) {
    if (pod.node_name() != "w") continue;
    world.patch(kube::pods, pod.key(),
                fmt::format("status: {{phase: Succeeded, containerStatuses: [{{name: command, state: "
                            "{{terminated: {{exitCode: 0, message: '{}'}}}}}}]}}",
                            answer.text()),
                sim::Part::Status);
  }
  settle();
  EXPECT_THAT(events("HostWarning"), HasSubstr("Node w: /usr/bin/kubelet belongs to dpkg"));
}

}  // namespace
}  // namespace refit::scenarios
