apiVersion: nodewright.nvidia.com/v1alpha1
kind: NodeWright
metadata:
  annotations:
    nodewright.nvidia.com/version: v0.20.0
  creationTimestamp: "2026-01-01T00:00:05Z"
  finalizers:
  - nodewright.nvidia.com/nodewright
  generation: 1
  name: demo
  uid: 00000000-0000-4000-8000-000000000022
spec:
  autoTaintNewNodes: false
  interruptionBudget:
    count: 3
  nodeSelectors:
    matchLabels:
      pool: gpu
  packages:
    demo:
      configMap:
        tuning.conf: fast
      image: example.com/demo
      interrupt:
        type: reboot
      version: 1.0.0
  priority: 200
  runtimeRequired: false
  runtimeRequiredCordonAfter: false
  sequencing: node
  serial: false
status:
  compartmentStatuses:
    __default__:
      batchState:
        completedNodes: 1
        currentBatch: 1
      ceiling: 3
      completed: 1
      inProgress: 2
      matched: 5
      progressPercent: 20
  completeNodes: 1/5
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: 1/5 nodes complete (a), 2 in progress (c, d), 2 waiting (b, e)
    observedGeneration: 1
    reason: Progressing
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: 1/5 nodes complete (a), 2 in progress (c, d), 2 waiting (b, e)
    observedGeneration: 1
    reason: Progressing
    status: "False"
    type: nodewright.nvidia.com/Ready
  - lastTransitionTime: "2026-01-01T00:30:48Z"
    message: 1/5 nodes complete (a), 2 in progress (c, d), 2 waiting (b, e)
    observedGeneration: 1
    reason: in_progress
    status: "False"
    type: nodewright.nvidia.com/Transition
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    message: All nodes have tolerable taints.
    observedGeneration: 1
    reason: TaintNotTolerable
    status: "False"
    type: TaintNotTolerable
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    message: All nodes have tolerable taints.
    observedGeneration: 1
    reason: TaintNotTolerable
    status: "False"
    type: nodewright.nvidia.com/TaintNotTolerable
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    message: No nodes have ignore label set.
    observedGeneration: 1
    reason: NodesIgnored
    status: "False"
    type: NodesIgnored
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    message: No nodes have ignore label set.
    observedGeneration: 1
    reason: NodesIgnored
    status: "False"
    type: nodewright.nvidia.com/NodesIgnored
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    message: Applying package [demo:1.0.0] to node [d]
    observedGeneration: 1
    reason: ApplyPackage
    status: "True"
    type: ApplyPackage
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    message: Applying package [demo:1.0.0] to node [d]
    observedGeneration: 1
    reason: ApplyPackage
    status: "True"
    type: nodewright.nvidia.com/ApplyPackage
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: '1/5 nodes blocked draining (b); default/db-00021 on b: PodDisruptionBudget default/db refuses: The disruption budget db needs 1 healthy pods and has 1 currently'
    observedGeneration: 1
    reason: PodDisruptionBudget
    status: "True"
    type: DrainBlocked
  - lastTransitionTime: "2026-01-01T00:30:48Z"
    message: 'd: the node''s kubelet is silent'
    observedGeneration: 1
    reason: NodeSilent
    status: "True"
    type: WaitingForGate
  nodeBootIds:
    a: boot-1-00000000-0000-4000-8000-000000000001
    b: boot-0-3
    c: boot-0-5
    d: boot-0-7
    e: boot-0-9
  nodeOrderOffset: 1
  nodePriority:
    b: "2026-01-01T00:30:00Z"
    c: "2026-01-01T00:30:00Z"
    d: "2026-01-01T00:30:00Z"
  nodeState:
    a:
      demo|1.0.0:
        image: example.com/demo
        name: demo
        stage: post-interrupt
        state: complete
        version: 1.0.0
    c:
      demo|1.0.0:
        image: example.com/demo
        name: demo
        stage: config
        state: in_progress
        version: 1.0.0
    d:
      demo|1.0.0:
        image: example.com/demo
        name: demo
        stage: interrupt
        state: in_progress
        version: 1.0.0
  nodeStatus:
    a: complete
    b: waiting
    c: in_progress
    d: in_progress
    e: waiting
  nodesInProgress: 2
  observedGeneration: 1
  packageList: demo:1.0.0
  status: in_progress
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    nodewright.nvidia.com/nodeState_demo: '{"demo|1.0.0":{"name":"demo","version":"1.0.0","image":"example.com/demo","stage":"post-interrupt","state":"complete"}}'
    nodewright.nvidia.com/status_demo: complete
    nodewright.nvidia.com/version_demo: v0.20.0
    refit.dev/packages_demo: '{"version":1,"packages":{"demo|1.0.0":{"config":{"tuning.conf":"115dc3606fbf"},"interruptId":"00000000-0000-4000-8000-000000000022-1"}}}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: a
    nodewright.nvidia.com/status_demo: complete
    pool: gpu
  name: a
  uid: 00000000-0000-4000-8000-000000000001
spec: {}
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-01-01T00:01:18Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-01-01T00:01:21Z"
    lastTransitionTime: "2026-01-01T00:01:21Z"
    message: NodeWright demo Ready
    reason: Complete
    status: "False"
    type: nodewright.nvidia.com/demo/NotReady
  - lastHeartbeatTime: "2026-01-01T00:00:05Z"
    lastTransitionTime: "2026-01-01T00:00:05Z"
    message: Package Erroring or Unknown for demo
    reason: Not Erroring
    status: "False"
    type: nodewright.nvidia.com/demo/Erroring
  nodeInfo:
    bootID: boot-1-00000000-0000-4000-8000-000000000001
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    nodewright.nvidia.com/cordon_demo: "true"
    nodewright.nvidia.com/drainBlocked_demo: '[{"namespace":"default","name":"db-00021","reason":"PodDisruptionBudget","detail":"PodDisruptionBudget default/db refuses: The disruption budget db needs 1 healthy pods and has 1 currently"}]'
    nodewright.nvidia.com/drainStart_demo: "2026-01-01T00:30:00Z"
    nodewright.nvidia.com/status_demo: waiting
    nodewright.nvidia.com/version_demo: v0.20.0
    refit.dev/hold: '{"version":1,"holders":[{"kind":"NodeWright","name":"demo","uid":"00000000-0000-4000-8000-000000000022","mode":"Drain","since":"2026-01-01T00:30:00Z","evictingSince":"2026-01-01T00:30:00Z"}],"since":"2026-01-01T00:30:00Z","undo":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"","karpenter.sh/do-not-disrupt":""},"bootId":"boot-0-3","waitingReason":"PodDisruptionBudget","waitingFor":"the drain waits for pod default/db-00021: PodDisruptionBudget default/db refuses: The disruption budget db needs 1 healthy pods and has 1 currently"}'
    refit.dev/packages_demo: '{"version":1,"picked":"2026-01-01T00:30:00Z","order":1}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: b
    nodewright.nvidia.com/status_demo: waiting
    pool: gpu
  name: b
  uid: 00000000-0000-4000-8000-000000000002
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-01-01T00:30:00Z"
  unschedulable: true
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: NodeWright demo Ready
    reason: Incomplete
    status: "True"
    type: nodewright.nvidia.com/demo/NotReady
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: Package Erroring or Unknown for demo
    reason: Not Erroring
    status: "False"
    type: nodewright.nvidia.com/demo/Erroring
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: Held for NodeWright/demo
    reason: HeldByRefit
    status: "True"
    type: MaintenanceInProgress
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: Pods have yet to leave
    reason: HeldByRefit
    status: "True"
    type: DrainInProgress
  nodeInfo:
    bootID: boot-0-3
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    nodewright.nvidia.com/cordon_demo: "true"
    nodewright.nvidia.com/nodeState_demo: '{"demo|1.0.0":{"name":"demo","version":"1.0.0","image":"example.com/demo","stage":"config","state":"in_progress"}}'
    nodewright.nvidia.com/status_demo: in_progress
    nodewright.nvidia.com/version_demo: v0.20.0
    refit.dev/hold: '{"version":1,"holders":[{"kind":"NodeWright","name":"demo","uid":"00000000-0000-4000-8000-000000000022","mode":"Drain","since":"2026-01-01T00:30:00Z","disturbed":true}],"since":"2026-01-01T00:30:00Z","disturbed":true,"undo":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"","karpenter.sh/do-not-disrupt":""},"bootId":"boot-0-5"}'
    refit.dev/packages_demo: '{"version":1,"packages":{"demo|1.0.0":{"config":{"tuning.conf":"115dc3606fbf"},"owesOwnInterrupt":true}},"picked":"2026-01-01T00:30:00Z","order":2,"started":true}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: c
    nodewright.nvidia.com/status_demo: in_progress
    pool: gpu
  name: c
  uid: 00000000-0000-4000-8000-000000000003
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-01-01T00:30:00Z"
  unschedulable: true
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: NodeWright demo Ready
    reason: Incomplete
    status: "True"
    type: nodewright.nvidia.com/demo/NotReady
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: Package Erroring or Unknown for demo
    reason: Not Erroring
    status: "False"
    type: nodewright.nvidia.com/demo/Erroring
  - lastHeartbeatTime: "2026-01-01T00:30:02Z"
    lastTransitionTime: "2026-01-01T00:30:02Z"
    message: Held for NodeWright/demo
    reason: HeldByRefit
    status: "True"
    type: MaintenanceInProgress
  - lastHeartbeatTime: "2026-01-01T00:30:02Z"
    lastTransitionTime: "2026-01-01T00:30:02Z"
    message: Every pod that had to leave is gone
    reason: HeldByRefit
    status: "True"
    type: Drained
  nodeInfo:
    bootID: boot-0-5
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    nodewright.nvidia.com/cordon_demo: "true"
    nodewright.nvidia.com/nodeState_demo: '{"demo|1.0.0":{"name":"demo","version":"1.0.0","image":"example.com/demo","stage":"interrupt","state":"in_progress"}}'
    nodewright.nvidia.com/status_demo: in_progress
    nodewright.nvidia.com/version_demo: v0.20.0
    refit.dev/hold: '{"version":1,"holders":[{"kind":"NodeWright","name":"demo","uid":"00000000-0000-4000-8000-000000000022","mode":"Drain","since":"2026-01-01T00:30:00Z","disturbed":true}],"since":"2026-01-01T00:30:00Z","disturbed":true,"undo":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"","karpenter.sh/do-not-disrupt":""},"bootId":"boot-0-7"}'
    refit.dev/packages_demo: '{"version":1,"packages":{"demo|1.0.0":{"config":{"tuning.conf":"115dc3606fbf"},"owesOwnInterrupt":true,"interruptId":"00000000-0000-4000-8000-000000000022-1","interrupting":true}},"picked":"2026-01-01T00:30:00Z","order":3,"started":true}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: d
    nodewright.nvidia.com/status_demo: in_progress
    pool: gpu
  name: d
  uid: 00000000-0000-4000-8000-000000000004
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-01-01T00:30:00Z"
  - effect: NoSchedule
    key: node.kubernetes.io/unreachable
    timeAdded: "2026-01-01T00:30:48Z"
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    timeAdded: "2026-01-01T00:30:48Z"
  unschedulable: true
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:48Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: Ready
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: NodeWright demo Ready
    reason: Incomplete
    status: "True"
    type: nodewright.nvidia.com/demo/NotReady
  - lastHeartbeatTime: "2026-01-01T00:30:00Z"
    lastTransitionTime: "2026-01-01T00:30:00Z"
    message: Package Erroring or Unknown for demo
    reason: Not Erroring
    status: "False"
    type: nodewright.nvidia.com/demo/Erroring
  - lastHeartbeatTime: "2026-01-01T00:30:02Z"
    lastTransitionTime: "2026-01-01T00:30:02Z"
    message: Held for NodeWright/demo
    reason: HeldByRefit
    status: "True"
    type: MaintenanceInProgress
  - lastHeartbeatTime: "2026-01-01T00:30:02Z"
    lastTransitionTime: "2026-01-01T00:30:02Z"
    message: Every pod that had to leave is gone
    reason: HeldByRefit
    status: "True"
    type: Drained
  nodeInfo:
    bootID: boot-0-7
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    nodewright.nvidia.com/status_demo: waiting
    nodewright.nvidia.com/version_demo: v0.20.0
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: e
    nodewright.nvidia.com/status_demo: waiting
    pool: gpu
  name: e
  uid: 00000000-0000-4000-8000-000000000005
spec: {}
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-01-01T00:30:48Z"
    lastTransitionTime: "2026-01-01T00:30:48Z"
    message: NodeWright demo Ready
    reason: Incomplete
    status: "True"
    type: nodewright.nvidia.com/demo/NotReady
  - lastHeartbeatTime: "2026-01-01T00:30:48Z"
    lastTransitionTime: "2026-01-01T00:30:48Z"
    message: Package Erroring or Unknown for demo
    reason: Not Erroring
    status: "False"
    type: nodewright.nvidia.com/demo/Erroring
  nodeInfo:
    bootID: boot-0-9
---
apiVersion: v1
data:
  annotations.json: '{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"true","karpenter.sh/do-not-disrupt":"true","nodewright.nvidia.com/cordon_demo":"true","nodewright.nvidia.com/nodeState_demo":"{\"demo|1.0.0\":{\"name\":\"demo\",\"version\":\"1.0.0\",\"image\":\"example.com/demo\",\"stage\":\"apply\",\"state\":\"in_progress\"}}","nodewright.nvidia.com/status_demo":"in_progress","nodewright.nvidia.com/version_demo":"v0.20.0","refit.dev/hold":"{\"version\":1,\"holders\":[{\"kind\":\"NodeWright\",\"name\":\"demo\",\"uid\":\"00000000-0000-4000-8000-000000000022\",\"mode\":\"Drain\",\"since\":\"2026-01-01T00:00:05Z\",\"disturbed\":true}],\"since\":\"2026-01-01T00:00:05Z\",\"disturbed\":true,\"undo\":{\"cluster-autoscaler.kubernetes.io/scale-down-disabled\":\"\",\"karpenter.sh/do-not-disrupt\":\"\"},\"bootId\":\"boot-0-1\"}","refit.dev/packages_demo":"{\"version\":1,\"packages\":{\"demo|1.0.0\":{\"owesOwnInterrupt\":true}},\"picked\":\"2026-01-01T00:00:05Z\",\"order\":0,\"started\":true}"}'
  labels.json: '{"kubernetes.io/hostname":"a","nodewright.nvidia.com/status_demo":"in_progress","pool":"gpu"}'
  packages.json: '{"agentVersion":"v0.1.0","packages":{"demo":{"name":"demo","version":"1.0.0","image":"example.com/demo","interrupt":{"type":"reboot"}}}}'
kind: ConfigMap
metadata:
  annotations:
    nodewright.nvidia.com/Node.name: a
    nodewright.nvidia.com/name: demo
  creationTimestamp: "2026-01-01T00:00:05Z"
  labels:
    nodewright.nvidia.com/skyhook-node-meta: demo
  name: demo-a-metadata-01fb5e57
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-000000000026
---
apiVersion: v1
data:
  annotations.json: '{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"true","karpenter.sh/do-not-disrupt":"true","nodewright.nvidia.com/cordon_demo":"true","nodewright.nvidia.com/nodeState_demo":"{\"demo|1.0.0\":{\"name\":\"demo\",\"version\":\"1.0.0\",\"image\":\"example.com/demo\",\"stage\":\"apply\",\"state\":\"in_progress\"}}","nodewright.nvidia.com/status_demo":"in_progress","nodewright.nvidia.com/version_demo":"v0.20.0","refit.dev/hold":"{\"version\":1,\"holders\":[{\"kind\":\"NodeWright\",\"name\":\"demo\",\"uid\":\"00000000-0000-4000-8000-000000000022\",\"mode\":\"Drain\",\"since\":\"2026-01-01T00:30:00Z\",\"disturbed\":true}],\"since\":\"2026-01-01T00:30:00Z\",\"disturbed\":true,\"undo\":{\"cluster-autoscaler.kubernetes.io/scale-down-disabled\":\"\",\"karpenter.sh/do-not-disrupt\":\"\"},\"bootId\":\"boot-0-5\"}","refit.dev/packages_demo":"{\"version\":1,\"packages\":{\"demo|1.0.0\":{\"owesOwnInterrupt\":true}},\"picked\":\"2026-01-01T00:30:00Z\",\"order\":2,\"started\":true}"}'
  labels.json: '{"kubernetes.io/hostname":"c","nodewright.nvidia.com/status_demo":"in_progress","pool":"gpu"}'
  packages.json: '{"agentVersion":"v0.1.0","packages":{"demo":{"name":"demo","version":"1.0.0","image":"example.com/demo","interrupt":{"type":"reboot"}}}}'
kind: ConfigMap
metadata:
  annotations:
    nodewright.nvidia.com/Node.name: c
    nodewright.nvidia.com/name: demo
  creationTimestamp: "2026-01-01T00:30:00Z"
  labels:
    nodewright.nvidia.com/skyhook-node-meta: demo
  name: demo-c-metadata-fc11a7de
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-000000000051
---
apiVersion: v1
data:
  annotations.json: '{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"true","karpenter.sh/do-not-disrupt":"true","nodewright.nvidia.com/cordon_demo":"true","nodewright.nvidia.com/nodeState_demo":"{\"demo|1.0.0\":{\"name\":\"demo\",\"version\":\"1.0.0\",\"image\":\"example.com/demo\",\"stage\":\"apply\",\"state\":\"in_progress\"}}","nodewright.nvidia.com/status_demo":"in_progress","nodewright.nvidia.com/version_demo":"v0.20.0","refit.dev/hold":"{\"version\":1,\"holders\":[{\"kind\":\"NodeWright\",\"name\":\"demo\",\"uid\":\"00000000-0000-4000-8000-000000000022\",\"mode\":\"Drain\",\"since\":\"2026-01-01T00:30:00Z\",\"disturbed\":true}],\"since\":\"2026-01-01T00:30:00Z\",\"disturbed\":true,\"undo\":{\"cluster-autoscaler.kubernetes.io/scale-down-disabled\":\"\",\"karpenter.sh/do-not-disrupt\":\"\"},\"bootId\":\"boot-0-7\"}","refit.dev/packages_demo":"{\"version\":1,\"packages\":{\"demo|1.0.0\":{\"owesOwnInterrupt\":true}},\"picked\":\"2026-01-01T00:30:00Z\",\"order\":3,\"started\":true}"}'
  labels.json: '{"kubernetes.io/hostname":"d","nodewright.nvidia.com/status_demo":"in_progress","pool":"gpu"}'
  packages.json: '{"agentVersion":"v0.1.0","packages":{"demo":{"name":"demo","version":"1.0.0","image":"example.com/demo","interrupt":{"type":"reboot"}}}}'
kind: ConfigMap
metadata:
  annotations:
    nodewright.nvidia.com/Node.name: d
    nodewright.nvidia.com/name: demo
  creationTimestamp: "2026-01-01T00:30:00Z"
  labels:
    nodewright.nvidia.com/skyhook-node-meta: demo
  name: demo-d-metadata-999577df
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-000000000052
---
apiVersion: v1
data:
  tuning.conf: fast
kind: ConfigMap
metadata:
  annotations:
    nodewright.nvidia.com/Package.Name: demo
    nodewright.nvidia.com/Package.Version: 1.0.0
    nodewright.nvidia.com/name: demo
  creationTimestamp: "2026-01-01T00:00:05Z"
  labels:
    nodewright.nvidia.com/name: demo
  name: demo-demo-1.0.0
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-000000000023
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 1
  name: db
  namespace: default
  uid: 00000000-0000-4000-8000-000000000006
spec:
  replicas: 1
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      containers:
      - image: example.com/app
        name: app
status:
  availableReplicas: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 1
  name: db
  namespace: default
  uid: 00000000-0000-4000-8000-000000000007
spec:
  minAvailable: 1
  selector:
    matchLabels:
      app: db
status:
  currentHealthy: 1
  desiredHealthy: 1
  disruptionsAllowed: 0
  expectedPods: 1
  observedGeneration: 1
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"apply","image":"example.com/demo"}'
    nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
    nodewright.nvidia.com/state-recorded: "true"
    refit.dev/inputs: 72d8bb21d67c
    refit.dev/step: 7086d268f053
  creationTimestamp: "2026-01-01T00:30:00Z"
  generation: 2
  labels:
    nodewright.nvidia.com/generation: "1"
    nodewright.nvidia.com/name: demo
    nodewright.nvidia.com/node: c
    nodewright.nvidia.com/package: demo-1.0.0
    nodewright.nvidia.com/stage: apply
  name: demo-demo-1-0-0-apply-c-586ebedd
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-000000000056
spec:
  backoffLimit: 3
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: "True"
        type: DisruptionTarget
  podReplacementPolicy: Failed
  template:
    metadata:
      annotations:
        nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"apply","image":"example.com/demo"}'
        nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
        refit.dev/inputs: 72d8bb21d67c
        refit.dev/step: 7086d268f053
      labels:
        nodewright.nvidia.com/generation: "1"
        nodewright.nvidia.com/name: demo
        nodewright.nvidia.com/node: c
        nodewright.nvidia.com/package: demo-1.0.0
        nodewright.nvidia.com/stage: apply
    spec:
      activeDeadlineSeconds: 3600
      containers:
      - command:
        - /bin/sh
        - -c
        - ':'
        image: example.com/demo:1.0.0
        name: done
        resources:
          limits:
            cpu: 100m
            memory: 20Mi
          requests:
            cpu: 100m
            memory: 20Mi
      hostNetwork: true
      hostPID: true
      initContainers:
      - args:
        - -c
        - mkdir -p /root/${SKYHOOK_DIR} && cp -r /skyhook-package/* /root/${SKYHOOK_DIR}
        command:
        - /bin/sh
        env:
        - name: SKYHOOK_DIR
          value: /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        image: example.com/demo:1.0.0
        imagePullPolicy: Always
        name: demo-init
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
        - mountPath: /skyhook-package/node-metadata
          name: metadata-c-8814e97d
        - mountPath: /skyhook-package/configmaps/tuning.conf
          name: demo
          readOnly: true
          subPath: tuning.conf
      - args:
        - apply
        - /root
        - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        env:
        - name: SKYHOOK_LOG_DIR
          value: /var/log/skyhook/demo
        - name: SKYHOOK_ROOT_DIR
          value: /var/lib/skyhook/demo
        - name: COPY_RESOLV
          value: "false"
        - name: SKYHOOK_RESOURCE_ID
          value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
        - name: SKYHOOK_NODE_ORDER
          value: "2"
        image: refit.local/refit-agent:v0.1.0
        imagePullPolicy: Always
        name: demo-apply
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
        - mountPath: /skyhook-package/node-metadata
          name: metadata-c-8814e97d
        - mountPath: /skyhook-package/configmaps/tuning.conf
          name: demo
          readOnly: true
          subPath: tuning.conf
      - args:
        - apply-check
        - /root
        - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        env:
        - name: SKYHOOK_LOG_DIR
          value: /var/log/skyhook/demo
        - name: SKYHOOK_ROOT_DIR
          value: /var/lib/skyhook/demo
        - name: COPY_RESOLV
          value: "false"
        - name: SKYHOOK_RESOURCE_ID
          value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
        - name: SKYHOOK_NODE_ORDER
          value: "2"
        image: refit.local/refit-agent:v0.1.0
        imagePullPolicy: Always
        name: demo-applycheck
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
        - mountPath: /skyhook-package/node-metadata
          name: metadata-c-8814e97d
        - mountPath: /skyhook-package/configmaps/tuning.conf
          name: demo
          readOnly: true
          subPath: tuning.conf
      nodeName: c
      restartPolicy: Never
      tolerations:
      - key: node.kubernetes.io/unschedulable
        operator: Exists
      - effect: NoSchedule
        key: skyhook.nvidia.com
        operator: Equal
        value: runtime-required
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
      volumes:
      - hostPath:
          path: /
        name: root-mount
      - configMap:
          name: demo-c-metadata-fc11a7de
        name: metadata-c-8814e97d
      - configMap:
          name: demo-demo-1.0.0
        name: demo
  ttlSecondsAfterFinished: 3600
status:
  active: 0
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:03Z"
    reason: ""
    status: "True"
    type: Complete
  failed: 0
  startTime: "2026-01-01T00:30:00Z"
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"config","image":"example.com/demo"}'
    nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
    refit.dev/inputs: 72d8bb21d67c
    refit.dev/step: 7086d268f053
  creationTimestamp: "2026-01-01T00:30:03Z"
  generation: 1
  labels:
    nodewright.nvidia.com/generation: "1"
    nodewright.nvidia.com/name: demo
    nodewright.nvidia.com/node: c
    nodewright.nvidia.com/package: demo-1.0.0
    nodewright.nvidia.com/stage: config
  name: demo-demo-1-0-0-config-c-7b5bbf7c
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-00000000005b
spec:
  backoffLimit: 3
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: "True"
        type: DisruptionTarget
  podReplacementPolicy: Failed
  template:
    metadata:
      annotations:
        nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"config","image":"example.com/demo"}'
        nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
        refit.dev/inputs: 72d8bb21d67c
        refit.dev/step: 7086d268f053
      labels:
        nodewright.nvidia.com/generation: "1"
        nodewright.nvidia.com/name: demo
        nodewright.nvidia.com/node: c
        nodewright.nvidia.com/package: demo-1.0.0
        nodewright.nvidia.com/stage: config
    spec:
      activeDeadlineSeconds: 3600
      containers:
      - command:
        - /bin/sh
        - -c
        - ':'
        image: example.com/demo:1.0.0
        name: done
        resources:
          limits:
            cpu: 100m
            memory: 20Mi
          requests:
            cpu: 100m
            memory: 20Mi
      hostNetwork: true
      hostPID: true
      initContainers:
      - args:
        - -c
        - mkdir -p /root/${SKYHOOK_DIR} && cp -r /skyhook-package/* /root/${SKYHOOK_DIR}
        command:
        - /bin/sh
        env:
        - name: SKYHOOK_DIR
          value: /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        image: example.com/demo:1.0.0
        imagePullPolicy: Always
        name: demo-init
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
        - mountPath: /skyhook-package/node-metadata
          name: metadata-c-8814e97d
        - mountPath: /skyhook-package/configmaps/tuning.conf
          name: demo
          readOnly: true
          subPath: tuning.conf
      - args:
        - config
        - /root
        - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        env:
        - name: SKYHOOK_LOG_DIR
          value: /var/log/skyhook/demo
        - name: SKYHOOK_ROOT_DIR
          value: /var/lib/skyhook/demo
        - name: COPY_RESOLV
          value: "false"
        - name: SKYHOOK_RESOURCE_ID
          value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
        - name: SKYHOOK_NODE_ORDER
          value: "2"
        image: refit.local/refit-agent:v0.1.0
        imagePullPolicy: Always
        name: demo-config
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
        - mountPath: /skyhook-package/node-metadata
          name: metadata-c-8814e97d
        - mountPath: /skyhook-package/configmaps/tuning.conf
          name: demo
          readOnly: true
          subPath: tuning.conf
      - args:
        - config-check
        - /root
        - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        env:
        - name: SKYHOOK_LOG_DIR
          value: /var/log/skyhook/demo
        - name: SKYHOOK_ROOT_DIR
          value: /var/lib/skyhook/demo
        - name: COPY_RESOLV
          value: "false"
        - name: SKYHOOK_RESOURCE_ID
          value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
        - name: SKYHOOK_NODE_ORDER
          value: "2"
        image: refit.local/refit-agent:v0.1.0
        imagePullPolicy: Always
        name: demo-configcheck
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
        - mountPath: /skyhook-package/node-metadata
          name: metadata-c-8814e97d
        - mountPath: /skyhook-package/configmaps/tuning.conf
          name: demo
          readOnly: true
          subPath: tuning.conf
      nodeName: c
      restartPolicy: Never
      tolerations:
      - key: node.kubernetes.io/unschedulable
        operator: Exists
      - effect: NoSchedule
        key: skyhook.nvidia.com
        operator: Equal
        value: runtime-required
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
      volumes:
      - hostPath:
          path: /
        name: root-mount
      - configMap:
          name: demo-c-metadata-fc11a7de
        name: metadata-c-8814e97d
      - configMap:
          name: demo-demo-1.0.0
        name: demo
status:
  active: 1
  failed: 0
  startTime: "2026-01-01T00:30:03Z"
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"interrupt","image":"example.com/demo"}'
    nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
    refit.dev/inputs: 7335b291bff2
    refit.dev/step: 15cf9d446f9b
  creationTimestamp: "2026-01-01T00:30:07Z"
  generation: 1
  labels:
    nodewright.nvidia.com/generation: "1"
    nodewright.nvidia.com/interrupt: "True"
    nodewright.nvidia.com/name: demo
    nodewright.nvidia.com/node: d
    nodewright.nvidia.com/package: demo-1.0.0
    nodewright.nvidia.com/stage: interrupt
  name: demo-interrupt-reboot-d-5cafe6b1
  namespace: skyhook
  ownerReferences:
  - apiVersion: nodewright.nvidia.com/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeWright
    name: demo
    uid: 00000000-0000-4000-8000-000000000022
  uid: 00000000-0000-4000-8000-000000000061
spec:
  activeDeadlineSeconds: 3600
  backoffLimit: 2147483647
  podReplacementPolicy: Failed
  template:
    metadata:
      annotations:
        nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"interrupt","image":"example.com/demo"}'
        nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
        refit.dev/inputs: 7335b291bff2
        refit.dev/step: 15cf9d446f9b
      labels:
        nodewright.nvidia.com/generation: "1"
        nodewright.nvidia.com/interrupt: "True"
        nodewright.nvidia.com/name: demo
        nodewright.nvidia.com/node: d
        nodewright.nvidia.com/package: demo-1.0.0
        nodewright.nvidia.com/stage: interrupt
    spec:
      containers:
      - command:
        - /bin/sh
        - -c
        - ':'
        image: example.com/demo:1.0.0
        name: done
        resources:
          limits:
            cpu: 100m
            memory: 20Mi
          requests:
            cpu: 100m
            memory: 20Mi
      hostNetwork: true
      hostPID: true
      initContainers:
      - args:
        - interrupt
        - /root
        - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
        - eyJ0eXBlIjoibm9kZV9yZXN0YXJ0In0=
        env:
        - name: SKYHOOK_LOG_DIR
          value: /var/log/skyhook/demo
        - name: SKYHOOK_ROOT_DIR
          value: /var/lib/skyhook/demo
        - name: COPY_RESOLV
          value: "false"
        - name: SKYHOOK_RESOURCE_ID
          value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
        - name: SKYHOOK_NODE_ORDER
          value: "3"
        image: refit.local/refit-agent:v0.1.0
        name: interrupt
        resources:
          limits:
            cpu: 500m
            memory: 64Mi
          requests:
            cpu: 500m
            memory: 64Mi
        securityContext:
          privileged: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /root
          mountPropagation: HostToContainer
          name: root-mount
      nodeName: d
      restartPolicy: OnFailure
      tolerations:
      - key: node.kubernetes.io/unschedulable
        operator: Exists
      - effect: NoSchedule
        key: skyhook.nvidia.com
        operator: Equal
        value: runtime-required
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
      volumes:
      - hostPath:
          path: /
        name: root-mount
status:
  active: 1
  failed: 0
  startTime: "2026-01-01T00:30:07Z"
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generateName: db-
  labels:
    app: db
  name: db-00021
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: db
    uid: 00000000-0000-4000-8000-000000000006
  uid: 00000000-0000-4000-8000-000000000021
spec:
  containers:
  - image: example.com/app
    name: app
  nodeName: b
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    status: "True"
    type: PodScheduled
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:00:01Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767225600220-00000000-0000-4000-8000-000000000021-app-1
    image: example.com/app
    imageID: ""
    lastState: {}
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:00:00Z"
  phase: Running
  startTime: "2026-01-01T00:00:00Z"
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"config","image":"example.com/demo"}'
    nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
    refit.dev/inputs: 72d8bb21d67c
    refit.dev/step: 7086d268f053
  creationTimestamp: "2026-01-01T00:30:03Z"
  generateName: demo-demo-1-0-0-config-c-7b5bbf7c-
  labels:
    nodewright.nvidia.com/generation: "1"
    nodewright.nvidia.com/name: demo
    nodewright.nvidia.com/node: c
    nodewright.nvidia.com/package: demo-1.0.0
    nodewright.nvidia.com/stage: config
  name: demo-demo-1-0-0-config-c-7b5bbf7c-0005d
  namespace: skyhook
  ownerReferences:
  - apiVersion: batch/v1
    blockOwnerDeletion: true
    controller: true
    kind: Job
    name: demo-demo-1-0-0-config-c-7b5bbf7c
    uid: 00000000-0000-4000-8000-00000000005b
  uid: 00000000-0000-4000-8000-00000000005d
spec:
  activeDeadlineSeconds: 3600
  containers:
  - command:
    - /bin/sh
    - -c
    - ':'
    image: example.com/demo:1.0.0
    name: done
    resources:
      limits:
        cpu: 100m
        memory: 20Mi
      requests:
        cpu: 100m
        memory: 20Mi
  hostNetwork: true
  hostPID: true
  initContainers:
  - args:
    - -c
    - mkdir -p /root/${SKYHOOK_DIR} && cp -r /skyhook-package/* /root/${SKYHOOK_DIR}
    command:
    - /bin/sh
    env:
    - name: SKYHOOK_DIR
      value: /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
    image: example.com/demo:1.0.0
    imagePullPolicy: Always
    name: demo-init
    securityContext:
      privileged: true
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /root
      mountPropagation: HostToContainer
      name: root-mount
    - mountPath: /skyhook-package/node-metadata
      name: metadata-c-8814e97d
    - mountPath: /skyhook-package/configmaps/tuning.conf
      name: demo
      readOnly: true
      subPath: tuning.conf
  - args:
    - config
    - /root
    - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
    env:
    - name: SKYHOOK_LOG_DIR
      value: /var/log/skyhook/demo
    - name: SKYHOOK_ROOT_DIR
      value: /var/lib/skyhook/demo
    - name: COPY_RESOLV
      value: "false"
    - name: SKYHOOK_RESOURCE_ID
      value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
    - name: SKYHOOK_NODE_ORDER
      value: "2"
    image: refit.local/refit-agent:v0.1.0
    imagePullPolicy: Always
    name: demo-config
    securityContext:
      privileged: true
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /root
      mountPropagation: HostToContainer
      name: root-mount
    - mountPath: /skyhook-package/node-metadata
      name: metadata-c-8814e97d
    - mountPath: /skyhook-package/configmaps/tuning.conf
      name: demo
      readOnly: true
      subPath: tuning.conf
  - args:
    - config-check
    - /root
    - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
    env:
    - name: SKYHOOK_LOG_DIR
      value: /var/log/skyhook/demo
    - name: SKYHOOK_ROOT_DIR
      value: /var/lib/skyhook/demo
    - name: COPY_RESOLV
      value: "false"
    - name: SKYHOOK_RESOURCE_ID
      value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
    - name: SKYHOOK_NODE_ORDER
      value: "2"
    image: refit.local/refit-agent:v0.1.0
    imagePullPolicy: Always
    name: demo-configcheck
    securityContext:
      privileged: true
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /root
      mountPropagation: HostToContainer
      name: root-mount
    - mountPath: /skyhook-package/node-metadata
      name: metadata-c-8814e97d
    - mountPath: /skyhook-package/configmaps/tuning.conf
      name: demo
      readOnly: true
      subPath: tuning.conf
  nodeName: c
  restartPolicy: Never
  terminationGracePeriodSeconds: 30
  tolerations:
  - key: node.kubernetes.io/unschedulable
    operator: Exists
  - effect: NoSchedule
    key: skyhook.nvidia.com
    operator: Equal
    value: runtime-required
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  volumes:
  - hostPath:
      path: /
    name: root-mount
  - configMap:
      name: demo-c-metadata-fc11a7de
    name: metadata-c-8814e97d
  - configMap:
      name: demo-demo-1.0.0
    name: demo
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:03Z"
    status: "False"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:30:03Z"
    status: "False"
    type: Ready
  containerStatuses:
  - image: example.com/demo:1.0.0
    imageID: ""
    lastState: {}
    name: done
    ready: false
    restartCount: 0
    started: false
    state:
      waiting:
        reason: PodInitializing
  initContainerStatuses:
  - containerID: sim://1767227403764-00000000-0000-4000-8000-00000000005d-demo-init-1
    image: example.com/demo:1.0.0
    imageID: ""
    lastState: {}
    name: demo-init
    ready: true
    restartCount: 0
    started: false
    state:
      terminated:
        exitCode: 0
        finishedAt: "2026-01-01T00:30:04Z"
        reason: Completed
        startedAt: "2026-01-01T00:30:03Z"
  - containerID: sim://1767227404864-00000000-0000-4000-8000-00000000005d-demo-config-1
    image: refit.local/refit-agent:v0.1.0
    imageID: ""
    lastState: {}
    name: demo-config
    ready: false
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:30:04Z"
  - image: refit.local/refit-agent:v0.1.0
    imageID: ""
    lastState: {}
    name: demo-configcheck
    ready: false
    restartCount: 0
    started: false
    state:
      waiting:
        reason: PodInitializing
  phase: Pending
  startTime: "2026-01-01T00:30:03Z"
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    nodewright.nvidia.com/package: '{"name":"demo","version":"1.0.0","skyhook":"demo","stage":"interrupt","image":"example.com/demo"}'
    nodewright.nvidia.com/resource-id: demo-00000000-0000-4000-8000-000000000022-1
    refit.dev/inputs: 7335b291bff2
    refit.dev/step: 15cf9d446f9b
  creationTimestamp: "2026-01-01T00:30:07Z"
  generateName: demo-interrupt-reboot-d-5cafe6b1-
  labels:
    nodewright.nvidia.com/generation: "1"
    nodewright.nvidia.com/interrupt: "True"
    nodewright.nvidia.com/name: demo
    nodewright.nvidia.com/node: d
    nodewright.nvidia.com/package: demo-1.0.0
    nodewright.nvidia.com/stage: interrupt
  name: demo-interrupt-reboot-d-5cafe6b1-00062
  namespace: skyhook
  ownerReferences:
  - apiVersion: batch/v1
    blockOwnerDeletion: true
    controller: true
    kind: Job
    name: demo-interrupt-reboot-d-5cafe6b1
    uid: 00000000-0000-4000-8000-000000000061
  uid: 00000000-0000-4000-8000-000000000062
spec:
  containers:
  - command:
    - /bin/sh
    - -c
    - ':'
    image: example.com/demo:1.0.0
    name: done
    resources:
      limits:
        cpu: 100m
        memory: 20Mi
      requests:
        cpu: 100m
        memory: 20Mi
  hostNetwork: true
  hostPID: true
  initContainers:
  - args:
    - interrupt
    - /root
    - /var/lib/skyhook/demo/demo-1.0.0-00000000-0000-4000-8000-000000000022-1
    - eyJ0eXBlIjoibm9kZV9yZXN0YXJ0In0=
    env:
    - name: SKYHOOK_LOG_DIR
      value: /var/log/skyhook/demo
    - name: SKYHOOK_ROOT_DIR
      value: /var/lib/skyhook/demo
    - name: COPY_RESOLV
      value: "false"
    - name: SKYHOOK_RESOURCE_ID
      value: demo-00000000-0000-4000-8000-000000000022-1_demo_1.0.0
    - name: SKYHOOK_NODE_ORDER
      value: "3"
    image: refit.local/refit-agent:v0.1.0
    name: interrupt
    resources:
      limits:
        cpu: 500m
        memory: 64Mi
      requests:
        cpu: 500m
        memory: 64Mi
    securityContext:
      privileged: true
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /root
      mountPropagation: HostToContainer
      name: root-mount
  nodeName: d
  restartPolicy: OnFailure
  terminationGracePeriodSeconds: 30
  tolerations:
  - key: node.kubernetes.io/unschedulable
    operator: Exists
  - effect: NoSchedule
    key: skyhook.nvidia.com
    operator: Equal
    value: runtime-required
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  volumes:
  - hostPath:
      path: /
    name: root-mount
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:07Z"
    status: "False"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:30:07Z"
    status: "False"
    type: Ready
  containerStatuses:
  - image: example.com/demo:1.0.0
    imageID: ""
    lastState: {}
    name: done
    ready: false
    restartCount: 0
    started: false
    state:
      waiting:
        reason: PodInitializing
  initContainerStatuses:
  - containerID: sim://1767227407304-00000000-0000-4000-8000-000000000062-interrupt-1
    image: refit.local/refit-agent:v0.1.0
    imageID: ""
    lastState: {}
    name: interrupt
    ready: false
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:30:07Z"
  phase: Pending
  startTime: "2026-01-01T00:30:07Z"
