#include "model/names.hpp"
#include "scenario.hpp"

namespace refit::scenarios {
namespace {

class Formats : public Scenario {
 protected:
  Formats() { nodes("node-a.example"); }

  // Fills in the Skyhook's UID.
  json::value expected(std::string yaml) {
    const std::string uid(world.get(rollouts, "demo").uid());
    for (auto at = yaml.find("UID"); at != Text::npos; at = yaml.find("UID")) yaml.replace(at, 3, uid);
    return mapping(named(yaml));
  }

  sim::Object pod_of(Text step) {
    run_to("node-a.example", step);
    return step_pods().at(0);
  }

  // Every member of `wanted` is in `actual`, with just that value.
  void expect_members(JsonView actual, const std::string& wanted) {
    const auto members = expected(wanted);
    for (const auto& [key, value] : JsonView(members).members()) {
      EXPECT_TRUE(actual[key].value() == value.value()) << key << " is " << to_text(actual[key].value());
    }
  }
};

TEST_F(Formats, SkyhookOnlyAStagePod) {
  settings.agent_image = "example.com/agent:6";
  settings.image_pull_secret = "pull";
  restart();
  skyhook(R"(additionalTolerations: [{key: gpu, operator: Exists}], packages: {tuning: {version: 1.2.3,
      configMap: {k: v}, env: [{name: A, value: b}], gracefulShutdown: 1m30.5s,
      resources: {cpuRequest: 1, cpuLimit: 2, memoryRequest: 1Gi, memoryLimit: 2Gi}}})");
  const auto pod = pod_of("tuning:apply");
  expect_members(pod.metadata(), R"(name: demo-tuning-1-2-3-apply-node-a-example-cd5b1fd2,
      labels: {skyhook.nvidia.com/name: demo, skyhook.nvidia.com/package: tuning-1.2.3},
      ownerReferences: [{apiVersion: skyhook.nvidia.com/v1alpha1, kind: Skyhook, name: demo, uid: 'UID',
                         controller: true, blockOwnerDeletion: true}])");
  EXPECT_EQ(
      pod.annotation(named("skyhook.nvidia.com/package")),
      R"({"name":"tuning","version":"1.2.3","skyhook":"demo","stage":"apply","image":"example.com/tuning"})");
  expect_members(pod["spec"], R"(restartPolicy: OnFailure, hostPID: true, hostNetwork: true,
      terminationGracePeriodSeconds: 90, imagePullSecrets: [{name: pull}])");
  const auto tolerations = pod["spec"]["tolerations"].items();
  expect_members(tolerations.at(0), "key: node.kubernetes.io/unschedulable, operator: Exists, effect: null");
  expect_members(tolerations.at(1),
                 "key: skyhook.nvidia.com, value: runtime-required, effect: NoSchedule, operator: Equal");
  expect_members(tolerations.at(2), "key: gpu");
  expect_members(pod["spec"]["containers"].items().at(0), R"(name: pause, image: 'registry.k8s.io/pause:3.10',
      resources: {requests: {cpu: 100m, memory: 20Mi}, limits: {cpu: 100m, memory: 20Mi}})");

  const auto init = pod["spec"]["initContainers"].items();
  ASSERT_EQ(init.size(), 3);
  expect_members(init[0], R"(name: tuning-init, image: 'example.com/tuning:1.2.3', command: [/bin/sh],
      args: [-c, 'mkdir -p /root/${SKYHOOK_DIR} && cp -r /skyhook-package/* /root/${SKYHOOK_DIR}'],
      env: [{name: SKYHOOK_DIR, value: /var/lib/skyhook/demo/tuning-1.2.3-UID-2}])");
  expect_members(init[1], R"(name: tuning-apply, image: 'example.com/agent:6',
      args: [apply, /root, /var/lib/skyhook/demo/tuning-1.2.3-UID-2],
      env: [{name: A, value: b}, {name: SKYHOOK_LOG_DIR, value: /var/log/skyhook/demo},
            {name: SKYHOOK_ROOT_DIR, value: /var/lib/skyhook/demo}, {name: COPY_RESOLV, value: 'false'},
            {name: SKYHOOK_RESOURCE_ID, value: demo-UID-2_tuning_1.2.3}, {name: SKYHOOK_NODE_ORDER, value: '0'}])");
  expect_members(
      init[2],
      "name: tuning-applycheck, args: [apply-check, /root, /var/lib/skyhook/demo/tuning-1.2.3-UID-2]");
  for (const auto container : init) {
    expect_members(container, R"(imagePullPolicy: Always, securityContext: {privileged: true},
        resources: {requests: {cpu: '1', memory: 1Gi}, limits: {cpu: '2', memory: 2Gi}})");
    const auto mounts = container["volumeMounts"].items();
    expect_members(mounts.at(0), "name: root-mount, mountPath: /root, mountPropagation: HostToContainer");
    expect_members(mounts.at(1), "mountPath: /skyhook-package/node-metadata");
    expect_members(mounts.at(2), "name: tuning, mountPath: /skyhook-package/configmaps");
  }
}

TEST_F(Formats, SkyhookOnlyAnInterruptPod) {
  skyhook(
      "packages: {aa: {interrupt: {type: restartAllServices}, env: [{name: A, value: b}], "
      "agentImageOverride: 'own:1'}}");
  const auto pod = pod_of("aa:interrupt");
  EXPECT_EQ(pod.name(), "demo-interrupt-restartallservices-node-a-example-42eadd8b");
  EXPECT_EQ(pod.label(named("skyhook.nvidia.com/interrupt")), "True");
  const auto init = pod["spec"]["initContainers"].items();
  ASSERT_EQ(init.size(), 1);
  expect_members(init[0], R"(name: interrupt, image: 'own:1',
      args: [interrupt, /root, /var/lib/skyhook/demo/aa-1.0.0-UID-2, 'eyJ0eXBlIjoicmVzdGFydF9hbGxfc2VydmljZXMifQ=='],
      resources: {requests: {cpu: 500m, memory: 64Mi}, limits: {cpu: 500m, memory: 64Mi}})");
  EXPECT_EQ(init[0]["env"].array().size(), 6);
  EXPECT_EQ(pod["spec"]["volumes"].array().size(), 1);
}

TEST_F(Formats, ConfigMaps) {
  settings.agent_image = "example.com:5000/agent:6";
  restart();
  skyhook("packages: {aa: {version: 1.0.0-RC, configMap: {k: v}, configInterrupts: {k: {type: noop}}}}");
  settle();
  const auto package = world.get(kube::config_maps, "skyhook/demo-aa-1.0.0-rc");
  expect_members(package.view(), "data: {k: v}");
  expect_members(package.metadata(),
                 R"(labels: {skyhook.nvidia.com/name: demo}, annotations: {skyhook.nvidia.com/name: demo,
      skyhook.nvidia.com/Package.Name: aa, skyhook.nvidia.com/Package.Version: 1.0.0-RC})");

  const auto node = world.get(kube::config_maps,
                              "skyhook/" + model::safe_name(253, {"demo", "node-a.example", "metadata"}));
  expect_members(node.metadata(), R"(labels: {skyhook.nvidia.com/skyhook-node-meta: demo},
      annotations: {skyhook.nvidia.com/name: demo, skyhook.nvidia.com/Node.name: node-a.example})");
  EXPECT_EQ(
      node["data"]["labels.json"].text(),
      named(fmt::format(
          R"({{"kubernetes.io/hostname":"node-a.example",{}"skyhook.nvidia.com/status_demo":"in_progress"}})",
          api.runs_jobs ? R"("nodewright.nvidia.com/status":"in_progress",)" : "")));
  EXPECT_THAT(node["data"]["annotations.json"].string(), HasSubstr(state_key));
  EXPECT_EQ(node["data"]["packages.json"].text(),
            R"({"agentVersion":"6","packages":{"aa":{"name":"aa","version":"1.0.0-RC",)"
            R"("image":"example.com/aa","configInterrupts":{"k":{"type":"noop"}}}}})");
}

TEST_F(Formats, SkyhookOnlyTheNormalFormIsWrittenOnceAndKeepsARegistrysPort) {
  skyhook("packages: {aa: {image: 'registry.local:5000/aa:bogus'}, bb: {containerSHA: 'sha256:ab'}}");
  settle();
  const auto object = world.get(rollouts, "demo");
  expect_members(object.metadata(),
                 "generation: 2, finalizers: [skyhook.nvidia.com/skyhook], annotations: "
                 "{skyhook.nvidia.com/version: v0.15.0}");
  expect_members(object["spec"], "nodeSelectors: {}, podNonInterruptLabels: {}, interruptionBudget: {}");
  expect_members(object["spec"]["packages"]["aa"], "name: aa, image: 'registry.local:5000/aa'");
  EXPECT_EQ(world.kubelets().launches().at(0).image(), "registry.local:5000/aa:1.0.0");
  EXPECT_EQ(world.kubelets().launches().at(1).image(), "example.com/bb@sha256:ab");
}

TEST_F(Formats, WhatAFinishedRolloutLeaves) {
  rebooting();
  settle();
  const auto node = world.node("node-a.example");
  EXPECT_EQ(node.annotation(state_key),
            R"({"demo|1.0.0":{"name":"demo","version":"1.0.0","image":"example.com/demo",)"
            R"("stage":"post-interrupt","state":"complete"}})");
  EXPECT_EQ(node.annotation(named("skyhook.nvidia.com/status_demo")), "complete");
  EXPECT_EQ(condition(kube::nodes, node.name(), named("skyhook.nvidia.com/demo/NotReady")),
            named("False Complete: Skyhook demo Ready"));
  EXPECT_EQ(condition(kube::nodes, node.name(), named("skyhook.nvidia.com/demo/Erroring")),
            "False Not Erroring: Package Erroring or Unknown for demo");
  expect_members(status(), R"(status: complete, completeNodes: 1/1, nodesInProgress: 0,
      packageList: 'demo:1.0.0', nodeStatus: {node-a.example: complete}, nodePriority: null, nodeOrderOffset: 1)");
  EXPECT_EQ(status()["observedGeneration"].integer(), first_generation);
  for (const Text type : {"Ready", "TaintNotTolerable", "NodesIgnored", "ApplyPackage"}) {
    EXPECT_EQ(condition(api.condition(type)), condition(type));
  }
  EXPECT_EQ(condition("ApplyPackage"),
            "True ApplyPackage: Applying package [demo:1.0.0] to node [node-a.example]");
  EXPECT_THAT(condition(named("skyhook.nvidia.com/Transition")), StartsWith("True complete"));

  EXPECT_EQ(
      events("Apply"),
      named("Normal Node/node-a.example: Applying package [demo:1.0.0] from [skyhook:demo] stage [apply]\n"));
  EXPECT_EQ(events("Interrupt"),
            named("Normal Node/node-a.example: Interrupting node [node-a.example] package [demo:1.0.0] from "
                  "[skyhook:demo]\n"));
  EXPECT_THAT(events("State"), HasSubstr(named("Normal Node/node-a.example: Skyhook [demo] complete.")));
  EXPECT_THAT(events("State"),
              HasSubstr(named("Normal Skyhook/demo: Skyhook transitioned [in_progress] -> [complete]")));
}

TEST_F(Formats, GaugesAddUpOverNodesAndHaveASeriesForEveryValue) {
  nodes("b c");
  fail("aa-config", "c");
  skyhook("packages: {aa: {}}");
  settle();
  EXPECT_EQ(gauge("skyhook_status", "demo erroring"), 1);
  EXPECT_EQ(gauge("skyhook_status", "demo paused"), 0);
  EXPECT_EQ(gauge("skyhook_node_target_count"), 3);
  EXPECT_EQ(gauge("skyhook_node_status_count", "complete"), 2);
  EXPECT_EQ(gauge("skyhook_package_state_count", "aa 1.0.0 complete"), 2);
  EXPECT_EQ(gauge("skyhook_package_stage_count", "aa 1.0.0 config"), 3);
  EXPECT_GT(gauge("skyhook_package_restarts_count", "aa"), 0);
  EXPECT_EQ(gauge("skyhook_rollout_progress_percent", "legacy __default__ fixed"), 66);
}

TEST(Status, OfALargeFleetStaysUnderAMegabyteAndSaysWhatItLeftOut) {
  Cluster cluster;
  const std::string image(20'000, 'i');  // Stands in for thousands of nodes.
  const auto state = fmt::format(
      R"({{"aa|1.0.0":{{"name":"aa","version":"1.0.0","image":"{}","stage":"config","state":"complete"}}}})",
      image);
  for (int i = 0; i < 60; ++i)
    cluster.nodes(fmt::format("n{}", i), {.annotations = {{std::string(state_key), state}}});
  cluster.nodes("new");
  cluster.fail("aa-apply");
  cluster.skyhook("packages: {aa: {}}");
  cluster.world.run_for(3min);
  EXPECT_LT(cluster.world.get(rollouts, "demo").text().size(), 1'000'000);
  EXPECT_EQ(cluster.status()["nodeState"].object().size(), 1);
  EXPECT_THAT(cluster.condition("StatusTruncated"), HasSubstr("nodeState leaves out complete nodes"));
  EXPECT_EQ(
      cluster.condition("Ready"),
      "False Erroring: 60/61 nodes complete, 1 erroring (new); for every node's name, run: kubectl refit "
      "node status --skyhook demo");
}

TEST(Status, OfARolloutInSmallBatchesDoesNotGrowWithTheFleetAndIsWholeAtTheEnd) {
  Cluster cluster;
  for (int i = 10; i < 70; ++i) cluster.nodes(fmt::format("n{}", i));
  cluster.fail("aa-apply", "n12");
  cluster.skyhook("packages: {aa: {}}, interruptionBudget: {count: 1}");
  cluster.world.run_for(3min);
  EXPECT_EQ(to_text(cluster.status()["nodeStatus"].value()), R"({"n12":"erroring"})");
  EXPECT_EQ(cluster.status()["nodeState"].object().size(), 1);
  EXPECT_EQ(cluster.status()["completeNodes"].text(), "2/60");
  EXPECT_THAT(cluster.condition("StatusTruncated"), HasSubstr("list only the present one"));
  cluster.mend_and_retry();
  cluster.world.run_for(30min);
  EXPECT_EQ(cluster.status()["completeNodes"].text(), "60/60");
  EXPECT_EQ(cluster.status()["nodeState"].object().size(), 60);
  EXPECT_EQ(cluster.condition("StatusTruncated"), "absent");
}

}  // namespace
}  // namespace refit::scenarios
