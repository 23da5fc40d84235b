"""Seeded nodes, volumes and pods, from so few names and sizes that they often collide and hit limits."""

import random

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
GPU = "example.test/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

NAMESPACES = {"red": {"team": "one"}, "green": {"team": "one"}, "blue": {"team": "two"}}
ZONES = ["a", "b", "c"]
DRIVERS = ["first.example.test", "second.example.test"]
CLAIMS_PER_NAMESPACE = 12
NODE_VALUES = {ZONE: ZONES, "rack": ["1", "2", "3", "4"], "disk": ["ssd", "hdd"]}
POD_VALUES = {"app": ["web", "db", "cache", "queue", "mail"], "tier": ["front", "back"]}
STATE_TAINTS = ["node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready"]


def ticket(node):
    """A resource that one node alone has. Unlike an affinity, it leaves every other rule as it was."""
    return f"example.test/{node}"


class Generator(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def some(self, items, most=2):
        return self.sample(list(items), self.randint(1, min(most, len(items))))

    def few(self, make):
        return [make() for _ in range(self.choice([1, 1, 2]))]

    def maybe(self, probability, **fields):
        """Each of the fields, with that probability."""
        return {name: value for name, value in fields.items() if self.chance(probability)}

    def labels(self, values):
        return {key: self.choice(choices) for key, choices in values.items() if self.chance(0.9)}

    def expression(self, values):
        key = self.choice(list(values))
        operator = self.choice(["In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"])
        return {
            "key": key,
            "operator": operator,
            "values": self.some(values[key]) if operator.endswith("In") else [],
        }

    def node_term(self, nodes):
        term = {"matchExpressions": self.few(lambda: self.expression(NODE_VALUES))}
        if self.chance(0.2):
            bound = {"key": "rack", "operator": self.choice(["Gt", "Lt"]), "values": [self.choice("23")]}
            term = {"matchExpressions": [bound]}
        if self.chance(0.2):
            operator = self.choice(["In", "NotIn"])
            field = {"key": "metadata.name", "operator": operator, "values": [self.choice(nodes)]}
            term = {**self.maybe(0.5, **term), "matchFields": [field]}
        return {} if self.chance(0.03) else term

    def volume(self, name):
        # Two volumes with one handle are one disk.
        csi = {"driver": self.choice(DRIVERS), "volumeHandle": name if self.chance(0.8) else "shared"}
        source = {"csi": csi} if self.chance(0.9) else {"nfs": {"server": "nfs.example.test", "path": "/"}}
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], **source}
        labels = {}
        if self.chance(0.45):
            terms = self.few(lambda: self.node_term(["elsewhere"]))
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        if self.chance(0.25):
            labels[self.choice([ZONE, OLD_ZONE])] = "__".join(self.some(ZONES))
        if self.chance(0.1):
            labels[REGION] = "north"
        return {"metadata": {"name": name, "labels": labels}, "spec": spec}

    def node(self, name):
        taints = [
            {"key": key, "value": self.choice("xy"), "effect": effect}
            for key, effect in [("team", "NoSchedule"), ("fault", "NoExecute"), ("old", "PreferNoSchedule")]
            if self.chance(0.045)
        ]
        cordoned, ready = self.chance(0.04), self.chance(0.97)
        # Set here, or the scheduler's answer would depend on how soon the node controller sets them.
        states = zip(STATE_TAINTS, [cordoned, not ready], strict=True)
        taints += [{"key": key, "effect": "NoSchedule"} for key, applies in states if applies]
        allocatable = {
            "cpu": self.choice(["2", "4", "8", "8"]),
            "memory": self.choice(["3Gi", "8Gi", "8Gi"]),
            "ephemeral-storage": "3Gi",
            "pods": "4" if self.chance(0.04) else "30",
            ticket(name): "100",
            **({GPU: "2"} if self.chance(0.85) else {}),
        }
        labels = {HOST: name, **self.labels(NODE_VALUES), **({REGION: "north"} if self.chance(0.6) else {})}
        return {
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": taints, "unschedulable": cordoned},
            "status": {
                "capacity": allocatable,
                "allocatable": allocatable,
                "conditions": [{"type": "Ready", "status": str(ready)}],
            },
        }

    def csi_node(self, name):
        drivers = [
            {
                "name": driver,
                "nodeID": name,
                **self.maybe(0.9, allocatable={"count": self.choice([0, 1, 1, 2])}),
            }
            for driver in DRIVERS
            if self.chance(0.9)
        ]
        return {"metadata": {"name": name}, "spec": {"drivers": drivers}}

    def container(self, name):
        requests = self.maybe(
            0.45,
            cpu=self.choice(["0", "100m", "250m", "0.5", "1"]),
            memory=self.choice(["128Mi", "256Mi", "512Mi", "1Gi", "1e9"]),
        )
        requests |= self.maybe(0.03, **{GPU: "1", "ephemeral-storage": "1Gi"})
        container = {"name": name, "image": "pause"}
        container["resources"] = {"requests": requests, "limits": {GPU: "1"} if GPU in requests else {}}
        return container

    def host_port(self):
        return {
            "containerPort": 80,
            "hostPort": self.choice([80, 80, 80, 443]),
            **self.maybe(0.15, protocol="UDP"),
            **self.maybe(0.4, hostIP=self.choice(["0.0.0.0", "10.0.0.1", "10.0.0.2"])),
        }

    def containers(self):
        main = [self.container(f"main{i}") for i in range(self.choice([1, 1, 2]))]
        init = [
            {**self.container(f"init{i}"), **self.maybe(0.5, restartPolicy="Always")}
            for i in range(self.choice([0, 0, 0, 0, 1, 2, 3]))
        ]
        if self.chance(0.3):
            self.choice(main + init)["ports"] = [self.host_port()]
        spec = {"containers": main, "initContainers": init, **self.maybe(0.1, runtimeClassName="heavy")}
        if self.chance(0.05):
            for container in main + init:
                container["resources"]["requests"].pop("cpu", None)
            spec["resources"] = {"requests": {"cpu": self.choice(["500m", "1500m"])}}
        return spec

    def toleration(self):
        if self.chance(0.1):
            return {"operator": "Exists"}
        toleration = {"key": self.choice(["team", "fault", *STATE_TAINTS])}
        toleration |= {"operator": "Exists"} if self.chance(0.6) else {"value": self.choice("xy")}
        return toleration | self.maybe(0.4, effect=self.choice(["NoSchedule", "NoExecute"]))

    def peers(self, labels):
        """A label selector, and a topology key."""
        peers = {"topologyKey": self.choice([HOST, HOST, ZONE, ZONE, "rack"])}
        if self.chance(0.04):
            return peers
        if self.chance(0.05):
            return {**peers, "labelSelector": {}}
        if self.chance(0.3):
            return {**peers, "labelSelector": {"matchExpressions": [self.expression(POD_VALUES)]}}
        app = labels["app"] if "app" in labels and self.chance(0.6) else self.choice(POD_VALUES["app"])
        selector = {"matchLabels": {"app": app}}
        return {**peers, "labelSelector": selector, **self.maybe(0.2, matchLabelKeys=["tier"])}

    def pod_term(self, labels):
        teams = self.choice([{}, {"matchLabels": {"team": self.choice(["one", "two"])}}])
        return self.peers(labels) | self.maybe(
            0.25, namespaces=self.some(NAMESPACES), namespaceSelector=teams
        )

    def spread(self, labels):
        constraints = {}
        for peers in self.few(lambda: self.peers(labels)):
            hard = self.chance(0.9)
            constraints[peers["topologyKey"]] = {
                **peers,
                "maxSkew": self.choice([1, 1, 1, 2]),
                "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
                **self.maybe(0.3 * hard, minDomains=self.randint(2, 4)),
                **self.maybe(0.3, nodeAffinityPolicy="Ignore", nodeTaintsPolicy="Honor"),
            }
        return list(constraints.values())

    def pod(self, name, nodes):
        labels = self.labels(POD_VALUES)
        spec = {**self.containers(), "affinity": {}}
        if self.chance(0.4):
            spec["tolerations"] = self.few(self.toleration)
        if self.chance(0.1):
            key = self.choice(list(NODE_VALUES))
            spec["nodeSelector"] = {key: self.choice(NODE_VALUES[key])}
        if self.chance(0.16):
            terms = self.few(lambda: self.node_term(nodes))
            spec["affinity"]["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
        for kind, share in (("podAffinity", 0.13), ("podAntiAffinity", 0.08)):
            if self.chance(share):
                spec["affinity"][kind] = {REQUIRED: self.few(lambda: self.pod_term(labels))}
        if self.chance(0.3):
            spec["topologySpreadConstraints"] = self.spread(labels)
        if self.chance(0.25):
            spec["volumes"] = [
                {"name": f"disk{i}", "persistentVolumeClaim": {"claimName": f"claim{i}"}}
                for i in self.some(range(CLAIMS_PER_NAMESPACE))
            ]
        namespace = self.choice(["red", "red", *NAMESPACES])
        return {"metadata": {"name": name, "namespace": namespace, "labels": labels}, "spec": spec}
