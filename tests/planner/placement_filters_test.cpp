#include "placement_fixture.hpp"

namespace refit::placement {
namespace {

TEST_F(Placement, ARequestIsOverheadPlusTheLargerOfRunningAndPeakInit) {
  const auto cpu = [](const std::string& spec) {
    return static_cast<int>(make("p", requests("cpu: 2") + spec).needs->requests.cpu / model::one_unit);
  };
  const std::string init = "{resources: {requests: {cpu: 5}}}";
  const std::string sidecar = "{restartPolicy: Always, resources: {requests: {cpu: 1}}}";
  EXPECT_EQ(cpu("initContainers: [" + sidecar + "]"), 3);
  EXPECT_EQ(cpu("initContainers: [" + init + ", " + sidecar + "]"), 5);
  EXPECT_EQ(cpu("initContainers: [" + sidecar + ", " + init + "], overhead: {cpu: 1}"), 7);
  EXPECT_EQ(cpu("resources: {requests: {cpu: 9}}, overhead: {cpu: 1}"), 10);
  EXPECT_EQ(cpu("resources: {requests: {memory: 1Gi}}"), 2);
}

TEST_F(Placement, ReplicasShareWhatTheyHaveInCommonAndNothingElse) {
  const auto spec =
      requests("cpu: 1") + spread("web", "zone") + "tolerations: [{key: a}], nodeSelector: {a: b}";
  const auto first = make("web1", spec);
  const auto second = make("web2", spec);
  EXPECT_EQ(&*first.labels, &*second.labels);
  EXPECT_EQ(&*first.tolerations, &*second.tolerations);
  EXPECT_EQ(&*first.needs, &*second.needs);
  EXPECT_EQ(&*first.node_rules, &*second.node_rules);
  EXPECT_EQ(&*first.peer_rules, &*second.peer_rules);
  EXPECT_NE(&*first.peer_rules, &*make("web3", spec, "metadata: {namespace: other}").peer_rules);
  EXPECT_NE(make("p", "nodeSelector: {ab: c}").node_rules->selector,
            make("p", "nodeSelector: {a: bc}").node_rules->selector);
}

TEST_F(Placement, ANodeMustBeReadySchedulableAndNotHeld) {
  node("a");
  node("b", "", "spec: {unschedulable: true}");
  node("c", "", not_ready);
  node("d");
  EXPECT_EQ(takers("", {"d"}), "a");
  EXPECT_EQ(takers("tolerations: [{operator: Exists}]", {"d"}), "abc");
}

TEST_F(Placement, EveryTolerationCountsAndASoftTaintBansNothing) {
  node("a", "", "spec: {taints: [{key: x, effect: NoSchedule}, {key: z, value: v, effect: NoExecute}]}");
  node("b", "", "spec: {taints: [{key: x, effect: PreferNoSchedule}]}");
  EXPECT_EQ(takers("tolerations: [{key: x}]"), "b");
  EXPECT_EQ(takers("tolerations: [{key: x}, {key: z, value: v}, {key: last}]"), "ab");
}

TEST_F(Placement, ASelectorMustMatchInFullAndAnyOneAffinityTermWillDo) {
  node("a", "disk: ssd, rack: '1'");
  node("b", "disk: ssd, rack: '7'");
  node("c");
  EXPECT_EQ(takers("nodeSelector: {disk: ssd, rack: '7'}"), "b");
  EXPECT_EQ(takers("nodeSelector: {disk: tape}"), "");
  const std::string named = "{matchFields: [{key: metadata.name, operator: In, values: [c]}]}";
  const std::string high = "{matchExpressions: [{key: rack, operator: Gt, values: ['3']}]}";
  EXPECT_EQ(takers(required("nodeAffinity", "{nodeSelectorTerms: [" + named + "]}")), "c");
  EXPECT_EQ(takers(required("nodeAffinity", "{nodeSelectorTerms: [" + named + ", " + high + "]}")), "bc");
  EXPECT_EQ(takers(required("nodeAffinity", "{nodeSelectorTerms: [{matchExpressions: [{operator: X}]}]}")),
            "");
}

TEST_F(Placement, AVolumeMustBeReachable) {
  node("a", "topology.kubernetes.io/zone: one");
  node("b", "topology.kubernetes.io/zone: two");
  node("c");
  volume("old", "metadata: {labels: {failure-domain.beta.kubernetes.io/zone: two__three}}");
  volume("local",
         "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: "
         "[{key: host, operator: In, values: [a]}]}]}}}");
  EXPECT_EQ(takers(mounts("old")), "bc");
  EXPECT_EQ(takers(mounts("local")), "a");
}

TEST_F(Placement, RequestsMustFitInWhatUnfinishedPodsLeave) {
  node("a", "", "status: {allocatable: {gpu: 1}}");
  node("b");
  node("c", "", "status: {allocatable: {pods: 1}}");
  pod("big", "a", requests("cpu: 5"));
  pod("done", "b", requests("cpu: 4"), "status: {phase: Succeeded}");
  pod("small", "c");
  EXPECT_EQ(takers(requests("cpu: 4")), "b");
  EXPECT_EQ(takers(requests("cpu: 4001m")), "");
  EXPECT_EQ(takers(requests("gpu: 1, memory: 4Gi")), "a");
  EXPECT_EQ(takers(requests("memory: 8Ei")), "");
}

TEST_F(Placement, HostPortsClashByAddressPortAndProtocol) {
  const auto port = [](const std::string& more) {
    return "containers: [{ports: [{hostPort: 80, " + more + "}]}]";
  };
  for (const auto* name : {"a", "b", "c"}) node(name);
  pod("any", "a", port("hostIP: 0.0.0.0"));
  pod("one", "b", port("hostIP: 10.0.0.1"));
  pod("udp", "c", port("protocol: UDP"));
  EXPECT_EQ(takers(port("")), "c");
  EXPECT_EQ(takers(port("hostIP: 10.0.0.2, protocol: TCP")), "bc");
}

TEST_F(Placement, OnlyDistinctVolumesCountTowardTheAttachLimit) {
  node("a");
  node("b");
  cluster.put(cluster.csi_nodes,
              model::CsiNode::from_json(
                  yaml("metadata: {name: a}, spec: {drivers: [{name: disks, allocatable: {count: 1}}]}")));
  volume("used");
  volume("fresh");
  pod("user", "a", mounts("used"));
  EXPECT_EQ(takers(mounts("used")), "ab");
  EXPECT_EQ(takers(mounts("fresh")), "b");
}

TEST_F(Placement, PodAffinityNeedsOnePodThatMatchesAllTermsOrIsTheFirstOfItsKind) {
  node("a", "zone: one");
  node("b", "zone: one");
  node("c", "zone: two");
  node("d");
  pod("db", "a");
  pod("cache", "a");
  const auto near = [&](const std::string& terms) {
    return takers(required("podAffinity", "[" + terms + "]"));
  };
  EXPECT_EQ(near(peers("db", "zone")), "ab");
  EXPECT_EQ(near(peers("db", "zone") + ", " + peers("db", "host")), "a");
  EXPECT_EQ(near(peers("db", "zone") + ", " + peers("cache", "zone")), "");
  EXPECT_EQ(near(peers("new", "zone")), "abc");
}

TEST_F(Placement, AnyOneAntiAffinityTermExcludesInEitherDirection) {
  for (const auto* name : {"a", "b", "c", "d"}) node(name);
  pod("db", "a");
  pod("cache", "b");
  pod("loner", "c", required("podAntiAffinity", "[" + peers("new", "host", "namespaces: [ns]") + "]"),
      "metadata: {namespace: other}");
  EXPECT_EQ(
      takers(required("podAntiAffinity", "[" + peers("db", "host") + ", " + peers("cache", "host") + "]")),
      "d");
}

TEST_F(Placement, ATermLooksInTheNamespacesThatItNamesOrSelects) {
  for (const auto* name : {"a", "b", "c"}) node(name);
  cluster.put(cluster.namespaces, model::Namespace::from_json(yaml("metadata: {name: red, labels: {k: v}}")));
  pod("db", "a");
  pod("db", "b", "", "metadata: {namespace: red}");
  pod("db", "c", "", "metadata: {namespace: blue}");
  const auto near = [&](const std::string& scope) {
    return takers(required("podAffinity", "[" + peers("db", "host", scope) + "]"));
  };
  EXPECT_EQ(near(""), "a");
  EXPECT_EQ(near("namespaces: [blue], namespaceSelector: {matchLabels: {k: v}}"), "bc");
  EXPECT_EQ(near("namespaceSelector: {}"), "abc");
}

TEST_F(Placement, SpreadCountsTheDomainsThatItsPoliciesInclude) {
  node("a", "zone: one, pool: x");
  node("b", "zone: two, pool: x");
  node("c", "zone: three", "spec: {taints: [{key: t, effect: NoSchedule}]}");
  node("d", "pool: x");
  pod("new1", "a");
  pod("new2", "b");
  pod("new3", "b", "", being_deleted);
  const std::string pool = "nodeSelector: {pool: x}";
  EXPECT_EQ(takers(spread("new", "zone")), "");
  EXPECT_EQ(takers(spread("new", "zone", "maxSkew: 2")), "ab");
  EXPECT_EQ(takers(spread("new", "zone", "nodeTaintsPolicy: Honor")), "ab");
  EXPECT_EQ(takers(spread("new", "zone", "nodeTaintsPolicy: Honor"), {"b"}), "a");
  EXPECT_EQ(takers(spread("new", "zone") + pool), "ab");
  EXPECT_EQ(takers(spread("new", "zone", "nodeAffinityPolicy: Ignore") + pool), "");
  EXPECT_EQ(takers(spread("new", "zone", "minDomains: 3") + pool), "");
  EXPECT_EQ(
      takers("topologySpreadConstraints: [{topologyKey: zone, labelSelector: {}, matchLabelKeys: [app]}]"),
      "");
}

TEST_F(Placement, EveryFormOfSelectorFindsEachOfItsPodsOnce) {
  node("a");
  pod("web1", "a");
  pod("web2", "a");
  pod("web3", "a", "", "metadata: {labels: {tier: front}}");
  pod("web4", "a", "", "metadata: {namespace: other}");
  pod("db1", "a", "", "metadata: {labels: {tier: ''}}");
  const Board board(cluster, {});
  const auto selected = [&](std::string_view selector, std::string_view ns = "ns") {
    std::vector<std::string> names;
    board.each_selected(ns, model::Selector::parse(selector).value(),
                        [&](const model::Pod& each, const Site&) { names.push_back(each.name); });
    std::ranges::sort(names);
    return join(names, " ");
  };
  EXPECT_EQ(selected("app=web"), "web1 web2 web3");
  EXPECT_EQ(selected("app=web", "other"), "web4");
  EXPECT_EQ(selected("app=web,!tier"), "web1 web2");
  EXPECT_EQ(selected("app in (db,web,web)"), "db1 web1 web2 web3");
  EXPECT_EQ(selected("app!=web"), "db1");
  EXPECT_EQ(selected("app,tier=front"), "web3");
  EXPECT_EQ(selected("tier="), "db1");
  EXPECT_EQ(selected("app=none"), "");
}

TEST_F(Placement, APodMayNameMoreNodeLabelsThanAreKeptIndexed) {
  std::string labels;
  for (int i = 0; i < 100; ++i) labels += fmt::format("label{}: v, ", i);
  node("a", labels);
  node("b");
  EXPECT_EQ(takers("nodeSelector: {" + labels + "}"), "a");
  node("b", labels);
  EXPECT_EQ(takers("nodeSelector: {" + labels + "}"), "ab");
}

TEST_F(Placement, ANodeMustPassForEachOfSeveralPods) {
  node("a", "x: v");
  node("b", "x: v, z: v");
  node("c", "z: v");
  const auto first = make("p", "nodeSelector: {x: v}");
  const auto second = make("q", "nodeSelector: {z: v}");
  const Board board(cluster, {});
  EXPECT_EQ(survivors(board, {&first, &second}), Sites{board.site("b")});
}

}  // namespace
}  // namespace refit::placement
