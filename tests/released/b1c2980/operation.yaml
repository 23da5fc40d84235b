apiVersion: refit.dev/v1alpha1
kind: Operation
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  generation: 1
  name: job
  uid: 00000000-0000-4000-8000-00000000001d
spec:
  custom:
    workflow:
    - metadata:
        name: g
      spec:
        continueOnFailure: false
        createStrategy: Serial
        disruption: Drain
        maxParallel: 1
        nodeFilter: All
        nodeSelector: {}
        template:
          spec:
            commands:
            - exec:
                command:
                - one
            - exec:
                command:
                - two
            - reboot: {}
  executionMode: Auto
  paused: false
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: 'group g: 1 of 3 nodes are done'
    observedGeneration: 1
    reason: Running
    status: "False"
    type: Ready
  controlPlane: {}
  currentGroup: g
  failedGroups: 0
  groups: 1
  invalidGroups: 0
  observedGeneration: 1
  paused: false
  phase: Running
  runningGroups: 1
  startTime: "2026-01-01T00:30:00Z"
  succeededGroups: 0
---
apiVersion: refit.dev/v1alpha1
kind: RuntimeTaskGroup
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  generation: 1
  labels:
    refit.dev/group: g
    refit.dev/operation: job
  name: job-g-3e975ad4
  ownerReferences:
  - apiVersion: refit.dev/v1alpha1
    controller: true
    kind: Operation
    name: job
    uid: 00000000-0000-4000-8000-00000000001d
  uid: 00000000-0000-4000-8000-00000000001e
spec:
  continueOnFailure: false
  createStrategy: Serial
  disruption: Drain
  maxParallel: 1
  nodeFilter: All
  nodeSelector: {}
  template:
    spec:
      commands:
      - exec:
          command:
          - one
      - exec:
          command:
          - two
      - reboot: {}
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:30:00Z"
    message: 1 of 3 nodes are done
    observedGeneration: 1
    reason: Running
    status: "False"
    type: Ready
  departedNodes: 0
  failedNodes: 0
  invalidNodes: 0
  members:
    a: 00000000-0000-4000-8000-000000000001
    b: 00000000-0000-4000-8000-000000000002
    c: 00000000-0000-4000-8000-000000000003
  nodes: 3
  observedGeneration: 1
  paused: false
  phase: Running
  runningNodes: 1
  startTime: "2026-01-01T00:30:00Z"
  succeededNodes: 1
---
apiVersion: refit.dev/v1alpha1
kind: RuntimeTask
metadata:
  creationTimestamp: "2026-01-01T00:30:00Z"
  generation: 1
  labels:
    refit.dev/group: g
    refit.dev/operation: job
  name: job-g-a-264d1640
  ownerReferences:
  - apiVersion: refit.dev/v1alpha1
    controller: true
    kind: RuntimeTaskGroup
    name: job-g-3e975ad4
    uid: 00000000-0000-4000-8000-00000000001e
  uid: 00000000-0000-4000-8000-00000000001f
spec:
  commands:
  - exec:
      command:
      - one
  - exec:
      command:
      - two
  - reboot: {}
  nodeName: a
  nodeUID: 00000000-0000-4000-8000-000000000001
status:
  attempt: 1
  commandProgress: 3/3
  completedCommands: 3
  completionTime: "2026-01-01T00:32:25Z"
  currentCommand: 3
  observedGeneration: 1
  paused: false
  phase: Succeeded
  results:
  - argv:
    - one
    attempt: 1
    command: 1
    completionTime: "2026-01-01T00:30:20Z"
    exitCode: 0
    outcome: Succeeded
    output: ""
    startTime: "2026-01-01T00:30:00Z"
  - argv:
    - two
    attempt: 1
    command: 2
    completionTime: "2026-01-01T00:30:40Z"
    exitCode: 0
    outcome: Succeeded
    output: ""
    startTime: "2026-01-01T00:30:20Z"
  - argv:
    - reboot
    attempt: 1
    command: 3
    completionTime: "2026-01-01T00:32:25Z"
    exitCode: 0
    outcome: Succeeded
    output: ""
    startTime: "2026-01-01T00:32:05Z"
  startTime: "2026-01-01T00:30:00Z"
---
apiVersion: refit.dev/v1alpha1
kind: RuntimeTask
metadata:
  creationTimestamp: "2026-01-01T00:32:25Z"
  generation: 1
  labels:
    refit.dev/group: g
    refit.dev/operation: job
  name: job-g-b-27506b28
  ownerReferences:
  - apiVersion: refit.dev/v1alpha1
    controller: true
    kind: RuntimeTaskGroup
    name: job-g-3e975ad4
    uid: 00000000-0000-4000-8000-00000000001e
  uid: 00000000-0000-4000-8000-000000000028
spec:
  commands:
  - exec:
      command:
      - one
  - exec:
      command:
      - two
  - reboot: {}
  nodeName: b
  nodeUID: 00000000-0000-4000-8000-000000000002
status:
  attempt: 1
  attemptStartTime: "2026-01-01T00:32:46Z"
  bootID: boot-0-3
  commandProgress: 2/3
  completedCommands: 1
  currentCommand: 2
  observedGeneration: 1
  paused: false
  phase: Running
  results:
  - argv:
    - one
    attempt: 1
    command: 1
    completionTime: "2026-01-01T00:32:46Z"
    exitCode: 0
    outcome: Succeeded
    output: ""
    startTime: "2026-01-01T00:32:26Z"
  startTime: "2026-01-01T00:32:25Z"
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: a
  name: a
  uid: 00000000-0000-4000-8000-000000000001
spec: {}
status:
  allocatable:
    cpu: "4"
    memory: 8Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-01-01T00:32:05Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  nodeInfo:
    bootID: boot-1-00000000-0000-4000-8000-000000000001
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    refit.dev/hold: '{"version":1,"holders":[{"kind":"Operation","name":"job","uid":"00000000-0000-4000-8000-00000000001d","mode":"Drain","since":"2026-01-01T00:32:25Z","disturbed":true}],"since":"2026-01-01T00:32:25Z","disturbed":true,"undo":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"","karpenter.sh/do-not-disrupt":""},"bootId":"boot-0-3"}'
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: b
  name: b
  uid: 00000000-0000-4000-8000-000000000002
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-01-01T00:32:25Z"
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
  - lastHeartbeatTime: "2026-01-01T00:32:25Z"
    lastTransitionTime: "2026-01-01T00:32:25Z"
    message: Held for Operation/job
    reason: HeldByRefit
    status: "True"
    type: MaintenanceInProgress
  - lastHeartbeatTime: "2026-01-01T00:32:25Z"
    lastTransitionTime: "2026-01-01T00:32:25Z"
    message: Every pod that had to leave is gone
    reason: HeldByRefit
    status: "True"
    type: Drained
  nodeInfo:
    bootID: boot-0-3
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels:
    kubernetes.io/hostname: c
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
apiVersion: v1
kind: Pod
metadata:
  annotations:
    refit.dev/command: '{"operation":"00000000-0000-4000-8000-00000000001d","task":"00000000-0000-4000-8000-000000000028","command":2,"attempt":1,"ask":1,"action":"exec","last":false,"bootID":"boot-0-3"}'
  creationTimestamp: "2026-01-01T00:32:46Z"
  labels:
    refit.dev/group: g
    refit.dev/operation: job
  name: job-b-2-1-1-4206bb58
  namespace: skyhook
  uid: 00000000-0000-4000-8000-00000000002c
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - command
    - /root
    - eyJ0YXNrIjoiMDAwMDAwMDAtMDAwMC00MDAwLTgwMDAtMDAwMDAwMDAwMDI4IiwiaW5kZXgiOjIsImF0dGVtcHQiOjEsInRpbWVvdXRTZWNvbmRzIjo5MDAsImRyeVJ1biI6ZmFsc2UsImNvbW1hbmQiOnsiZXhlYyI6eyJjb21tYW5kIjpbInR3byJdfX19
    image: refit.local/refit-agent:v0.1.0
    name: command
    resources:
      limits:
        cpu: "2"
        memory: 2Gi
      requests:
        cpu: "0"
        memory: "0"
    securityContext:
      privileged: true
      runAsUser: 0
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /root
      mountPropagation: HostToContainer
      name: root
  enableServiceLinks: false
  hostNetwork: true
  hostPID: true
  nodeName: b
  restartPolicy: Never
  terminationGracePeriodSeconds: 960
  tolerations:
  - operator: Exists
  volumes:
  - hostPath:
      path: /
    name: root
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:32:46Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-01-01T00:32:47Z"
    status: "True"
    type: Ready
  containerStatuses:
  - containerID: sim://1767227566352-00000000-0000-4000-8000-00000000002c-command-1
    image: refit.local/refit-agent:v0.1.0
    imageID: ""
    lastState: {}
    name: command
    ready: true
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-01-01T00:32:46Z"
  phase: Running
  startTime: "2026-01-01T00:32:46Z"
