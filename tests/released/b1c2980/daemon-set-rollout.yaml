apiVersion: refit.dev/v1alpha1
kind: DaemonSetRollout
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  finalizers:
  - refit.dev/daemonset-rollout
  generation: 1
  name: accel
  uid: 00000000-0000-4000-8000-000000000027
spec:
  autoUpgrade: true
  components:
  - daemonSet: driver
    minNodes: 0
    name: driver
    namespace: default
    optional: false
    restart: WhenOutdated
    timeoutSeconds: 1200
  - daemonSet: plugin
    minNodes: 0
    name: plugin
    namespace: default
    optional: false
    pauseLabel: example.com/plugin
    restart: WithEarlier
    timeoutSeconds: 1200
  maxFailures: 1
  maxParallelUpgrades: 1
  paused: false
  podDeletion:
    deleteEmptyDir: false
    force: false
    resources:
    - example.com/gpu
    timeoutSeconds: 300
  skipLabel: refit.dev/rollout-skip
status:
  components:
  - desired: 3
    name: driver
    ready: 2
    reason: Outdated
    revision: d601fdac3861
    updated: 2
  - desired: 2
    name: plugin
    ready: 2
    reason: Ready
    revision: 4d5eeeee7879
    updated: 2
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: Component driver has 2 of 3 pods updated, and lacks one on c
    observedGeneration: 1
    reason: Outdated
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: 'node b: DaemonSet default/driver has pod driver-00030, which is not ready'
    observedGeneration: 1
    reason: Restarting
    status: "True"
    type: Progressing
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: No node has failed
    observedGeneration: 1
    reason: NoFailure
    status: "False"
    type: Degraded
  nodeStates:
    cordon-required: 0
    drain-required: 0
    pod-deletion-required: 0
    pod-restart-required: 1
    uncordon-required: 0
    upgrade-done: 1
    upgrade-failed: 0
    upgrade-required: 1
    validation-required: 0
    wait-for-jobs-required: 0
  observedGeneration: 1
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    example.com/plugin: wanted
    kubernetes.io/hostname: a
    rollout.refit.dev/accel: upgrade-done
  name: a
  uid: 00000000-0000-4000-8000-000000000001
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
    bootID: boot-0-1
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    refit.dev/hold: '{"version":1,"holders":[{"kind":"DaemonSetRollout","name":"accel","uid":"00000000-0000-4000-8000-000000000027","mode":"Cordon","since":"2026-01-01T00:30:04Z","disturbed":true}],"since":"2026-01-01T00:30:04Z","disturbed":true,"undo":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"","karpenter.sh/do-not-disrupt":""},"bootId":"boot-0-3","containers":{"00000000-0000-4000-8000-000000000004":"2a7319c1d626","00000000-0000-4000-8000-000000000005":"5a22daef15ea"}}'
    rollout.refit.dev/accel: '{"version":1,"rolloutUID":"00000000-0000-4000-8000-000000000027","state":"pod-restart-required","since":"2026-01-01T00:30:05Z","disturbed":true,"targets":{"driver/driver":"d601fdac3861@2","plugin/plugin":"4d5eeeee7879@1"},"oldPods":["00000000-0000-4000-8000-000000000021","00000000-0000-4000-8000-000000000025"],"paused":{"example.com/plugin":"wanted"},"waits":{"driver":"2026-01-01T00:30:06Z"}}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    example.com/plugin: paused-by-refit
    kubernetes.io/hostname: b
    rollout.refit.dev/accel: pod-restart-required
  name: b
  uid: 00000000-0000-4000-8000-000000000002
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-01-01T00:30:04Z"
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
  - lastHeartbeatTime: "2026-01-01T00:30:04Z"
    lastTransitionTime: "2026-01-01T00:30:04Z"
    message: Held for DaemonSetRollout/accel
    reason: HeldByRefit
    status: "True"
    type: MaintenanceInProgress
  nodeInfo:
    bootID: boot-0-3
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    example.com/plugin: wanted
    kubernetes.io/hostname: c
    rollout.refit.dev/accel: upgrade-required
  name: c
  uid: 00000000-0000-4000-8000-000000000003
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
    bootID: boot-0-5
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 2
  name: driver
  namespace: default
  uid: 00000000-0000-4000-8000-000000000004
spec:
  selector:
    matchLabels:
      app: driver
  template:
    metadata:
      labels:
        app: driver
    spec:
      containers:
      - image: example.com/v2
        name: app
  updateStrategy:
    type: OnDelete
status:
  desiredNumberScheduled: 3
  numberAvailable: 2
  observedGeneration: 2
  updatedNumberScheduled: 2
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 1
  name: plugin
  namespace: default
  uid: 00000000-0000-4000-8000-000000000005
spec:
  selector:
    matchLabels:
      app: plugin
  template:
    metadata:
      labels:
        app: plugin
    spec:
      containers:
      - image: example.com/app
        name: app
      nodeSelector:
        example.com/plugin: wanted
  updateStrategy:
    type: OnDelete
status:
  desiredNumberScheduled: 2
  numberAvailable: 2
  observedGeneration: 1
  updatedNumberScheduled: 2
---
apiVersion: apps/v1
data:
  spec:
    template:
      metadata:
        labels:
          app: driver
      spec:
        containers:
        - image: example.com/app
          name: app
kind: ControllerRevision
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generateName: driver-
  labels:
    controller-revision-hash: f6c0f34da85f
  name: driver-0001f
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: driver
    uid: 00000000-0000-4000-8000-000000000004
  uid: 00000000-0000-4000-8000-00000000001f
revision: 1
---
apiVersion: apps/v1
data:
  spec:
    template:
      metadata:
        labels:
          app: driver
      spec:
        containers:
        - image: example.com/v2
          name: app
kind: ControllerRevision
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  generateName: driver-
  labels:
    controller-revision-hash: d601fdac3861
  name: driver-00028
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: driver
    uid: 00000000-0000-4000-8000-000000000004
  uid: 00000000-0000-4000-8000-000000000028
revision: 2
---
apiVersion: apps/v1
data:
  spec:
    template:
      metadata:
        labels:
          app: plugin
      spec:
        containers:
        - image: example.com/app
          name: app
        nodeSelector:
          example.com/plugin: wanted
kind: ControllerRevision
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generateName: plugin-
  labels:
    controller-revision-hash: 4d5eeeee7879
  name: plugin-00023
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: plugin
    uid: 00000000-0000-4000-8000-000000000005
  uid: 00000000-0000-4000-8000-000000000023
revision: 1
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generateName: driver-
  labels:
    app: driver
    controller-revision-hash: f6c0f34da85f
  name: driver-00022
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: driver
    uid: 00000000-0000-4000-8000-000000000004
  uid: 00000000-0000-4000-8000-000000000022
spec:
  containers:
  - image: example.com/app
    name: app
  nodeName: c
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
  volumes: []
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:00:01Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767225600210-00000000-0000-4000-8000-000000000022-app-1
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
  creationTimestamp: "2026-01-01T00:30:02Z"
  generateName: driver-
  labels:
    app: driver
    controller-revision-hash: d601fdac3861
  name: driver-0002b
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: driver
    uid: 00000000-0000-4000-8000-000000000004
  uid: 00000000-0000-4000-8000-00000000002b
spec:
  containers:
  - image: example.com/v2
    name: app
  nodeName: a
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
  volumes: []
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:02Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:30:03Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767227402470-00000000-0000-4000-8000-00000000002b-app-1
    image: example.com/v2
    imageID: ""
    lastState: {}
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:30:02Z"
  phase: Running
  startTime: "2026-01-01T00:30:02Z"
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-01-01T00:30:06Z"
  generateName: driver-
  labels:
    app: driver
    controller-revision-hash: d601fdac3861
  name: driver-00030
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: driver
    uid: 00000000-0000-4000-8000-000000000004
  uid: 00000000-0000-4000-8000-000000000030
spec:
  containers:
  - image: example.com/v2
    name: app
  nodeName: b
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
  volumes: []
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:07Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:30:07Z"
    status: "False"
    type: Ready
  containerStatuses:
  - containerID: sim://1767227407156-00000000-0000-4000-8000-000000000030-app-1
    image: example.com/v2
    imageID: ""
    lastState: {}
    name: app
    ready: false
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:30:07Z"
  phase: Running
  startTime: "2026-01-01T00:30:07Z"
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generateName: plugin-
  labels:
    app: plugin
    controller-revision-hash: 4d5eeeee7879
  name: plugin-00026
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: plugin
    uid: 00000000-0000-4000-8000-000000000005
  uid: 00000000-0000-4000-8000-000000000026
spec:
  containers:
  - image: example.com/app
    name: app
  nodeName: c
  nodeSelector:
    example.com/plugin: wanted
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
  volumes: []
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:00:01Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767225600210-00000000-0000-4000-8000-000000000026-app-1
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
  creationTimestamp: "2026-01-01T00:30:03Z"
  generateName: plugin-
  labels:
    app: plugin
    controller-revision-hash: 4d5eeeee7879
  name: plugin-0002c
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: DaemonSet
    name: plugin
    uid: 00000000-0000-4000-8000-000000000005
  uid: 00000000-0000-4000-8000-00000000002c
spec:
  containers:
  - image: example.com/app
    name: app
  nodeName: a
  nodeSelector:
    example.com/plugin: wanted
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
  volumes: []
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:03Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:30:04Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767227403680-00000000-0000-4000-8000-00000000002c-app-1
    image: example.com/app
    imageID: ""
    lastState: {}
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:30:03Z"
  phase: Running
  startTime: "2026-01-01T00:30:03Z"
