apiVersion: refit.dev/v1alpha1
kind: NodeHold
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  generation: 1
  name: repair
  uid: 00000000-0000-4000-8000-00000000001e
spec:
  mode: Drain
  nodeName: a
  reason: replace DIMM
  urgent: false
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:01Z"
    message: The node is cordoned and empty until this NodeHold is deleted
    observedGeneration: 1
    reason: Drained
    status: "True"
    type: Ready
  observedGeneration: 1
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    refit.dev/hold: '{"version":1,"holders":[{"kind":"NodeHold","name":"repair","uid":"00000000-0000-4000-8000-00000000001e","mode":"Drain","since":"2026-01-01T00:30:00Z","disturbed":true}],"since":"2026-01-01T00:30:00Z","disturbed":true,"undo":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"","karpenter.sh/do-not-disrupt":""},"bootId":"boot-0-1"}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: a
  name: a
  uid: 00000000-0000-4000-8000-000000000001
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
  - lastHeartbeatTime: "2026-01-01T00:30:01Z"
    lastTransitionTime: "2026-01-01T00:30:01Z"
    message: Held for NodeHold/repair
    reason: HeldByRefit
    status: "True"
    type: MaintenanceInProgress
  - lastHeartbeatTime: "2026-01-01T00:30:01Z"
    lastTransitionTime: "2026-01-01T00:30:01Z"
    message: Every pod that had to leave is gone
    reason: HeldByRefit
    status: "True"
    type: Drained
  nodeInfo:
    bootID: boot-0-1
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: b
  name: b
  uid: 00000000-0000-4000-8000-000000000002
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
  nodeInfo:
    bootID: boot-0-3
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 1
  name: web
  namespace: default
  uid: 00000000-0000-4000-8000-000000000003
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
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
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  generateName: web-
  labels:
    app: web
  name: web-0001f
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: web
    uid: 00000000-0000-4000-8000-000000000003
  uid: 00000000-0000-4000-8000-00000000001f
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
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    status: "True"
    type: PodScheduled
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:30:01Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767227400228-00000000-0000-4000-8000-00000000001f-app-1
    image: example.com/app
    imageID: ""
    lastState: {}
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:30:00Z"
  phase: Running
  startTime: "2026-01-01T00:30:00Z"
