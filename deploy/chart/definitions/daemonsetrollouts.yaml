apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: daemonsetrollouts.refit.dev
spec:
  group: refit.dev
  names:
    kind: DaemonSetRollout
    listKind: DaemonSetRolloutList
    plural: daemonsetrollouts
    singular: daemonsetrollout
    categories: [refit]
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Progress, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].reason'}
    - {name: Done, type: integer, jsonPath: .status.nodeStates.upgrade-done}
    - {name: Waiting, type: integer, jsonPath: .status.nodeStates.upgrade-required}
    - {name: Failed, type: integer, jsonPath: .status.nodeStates.upgrade-failed}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          Replaces the outdated pods of OnDelete DaemonSets a node at a time, after clearing away the pods that
          depend on them. It never changes a DaemonSet.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: the name becomes part of a node label, so keep it to 63 characters
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The DaemonSets, and how to clear and check a node.
            type: object
            required: [components]
            x-kubernetes-validations:
            - rule: "!has(self.drain) || !has(self.drain.when) || self.drain.when != 'EvictionFailed' || has(self.podDeletion)"
              message: drain.when EvictionFailed needs podDeletion
            properties:
              nodeSelector:
                description: The nodes that are upgraded, for a canary. Left out, all are.
                type: object
                x-kubernetes-map-type: atomic
                properties: &selector
                  matchLabels:
                    description: Labels that must all be present with these values.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  matchExpressions:
                    description: Tests on labels, all of which must pass.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key:
                          description: The label to test.
                          <<: &label-key
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                        operator: {description: The test., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                        values:
                          description: Needed by In and NotIn, and not allowed otherwise.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: {type: string, maxLength: 63}
              components:
                description: In the order in which they depend on each other, the driver first.
                type: array
                minItems: 1
                maxItems: 32
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, a.name == b.name))
                  message: give each component a name of its own
                items:
                  type: object
                  required: [name, namespace]
                  x-kubernetes-validations:
                  - rule: has(self.daemonSet) != has(self.selector)
                    message: give exactly one of daemonSet and selector
                  properties:
                    name:
                      description: What the status calls it.
                      <<: &dns-label
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    namespace: {description: Of its DaemonSets., <<: *dns-label}
                    daemonSet:
                      description: The name of its DaemonSet.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    selector:
                      description: Selects DaemonSets by their own labels, where there is one for each kernel or pool.
                      <<: &narrowing-selector
                        type: object
                        minProperties: 1
                        x-kubernetes-map-type: atomic
                        properties: *selector
                    restart:
                      description: >-
                        WithEarlier also restarts it whenever an earlier component restarts. Never only waits for it.
                      type: string
                      enum: [WhenOutdated, WithEarlier, Never]
                      default: WhenOutdated
                    pauseLabel:
                      description: >-
                        A node label whose value its DaemonSet selects on. Refit changes the value to keep the
                        component off the node while earlier ones restart, and then puts it back.
                      <<: *label-key
                    optional: {description: It is no fault if it has no DaemonSet., type: boolean, default: false}
                    minNodes:
                      description: It is not ready while it is wanted on fewer nodes than this.
                      type: integer
                      format: int32
                      minimum: 0
                      default: 0
                    timeoutSeconds:
                      description: From deleting the old pod until the new one is ready.
                      type: integer
                      format: int32
                      minimum: 1
                      default: 1200
              autoUpgrade:
                description: If false, outdated nodes are only reported, and are upgraded when they are asked for.
                type: boolean
                default: true
              paused: {description: No new node is started. Those under way finish., type: boolean, default: false}
              maxParallelUpgrades:
                description: Nodes under way at once. 0 leaves the limit to the MaintenancePolicies, which always apply, or to 10% of the nodes where none has maxUnavailable.
                type: integer
                format: int32
                minimum: 0
                default: 1
              maxFailures:
                description: No new node is started while this many have failed.
                type: integer
                format: int32
                minimum: 1
                default: 1
              waitForCompletion:
                description: Pods that must finish first. Nothing is evicted meanwhile.
                type: object
                required: [podSelector]
                properties:
                  podSelector: {description: "Those pods, in any namespace.", <<: *narrowing-selector}
                  timeoutSeconds: {description: 0 is no limit., type: integer, format: int32, minimum: 0, default: 0}
                  onTimeout:
                    description: Proceed ends their protection. Fail fails the node.
                    type: string
                    enum: [Proceed, Fail]
                    default: Proceed
              podDeletion:
                description: The pods to evict before a restart. A pod that matches in any one way is evicted.
                type: object
                x-kubernetes-validations:
                - rule: >-
                    (has(self.resources) && size(self.resources) > 0) ||
                    (has(self.deviceDrivers) && size(self.deviceDrivers) > 0) || has(self.podSelector)
                  message: give resources, deviceDrivers or podSelector, or no pod would be evicted
                properties:
                  resources:
                    description: Names of resources that any of a pod's containers asks for. A name may end in *.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: atomic
                    items: {type: string, maxLength: 317, pattern: '^[-A-Za-z0-9_./]+[*]?$'}
                  deviceDrivers:
                    description: Drivers that have allocated one of a pod's ResourceClaims.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: atomic
                    items: {type: string, minLength: 1, maxLength: 63}
                  podSelector: {description: "Further pods, in any namespace.", <<: *narrowing-selector}
                  force: &force
                    description: >-
                      Also evict pods that will not come back. Left out, the node's MaintenancePolicy decides,
                      and otherwise the node waits.
                    type: boolean
                  deleteEmptyDir: &delete-empty-dir
                    description: Also evict pods that have an emptyDir volume. Its data is lost.
                    type: boolean
                    default: false
                  timeoutSeconds: &removal-timeout
                    description: After this long nothing more is evicted, and the step has failed. 0 is no limit.
                    type: integer
                    format: int32
                    minimum: 0
                    default: 300
              drain:
                description: Whether the whole node is emptied too.
                type: object
                properties:
                  when:
                    description: Left out, it is Never with podDeletion, and otherwise Always.
                    type: string
                    enum: [Never, EvictionFailed, Always]
                  force: *force
                  deleteEmptyDir: *delete-empty-dir
                  timeoutSeconds: *removal-timeout
              validation:
                description: What must hold after the restart, before the node is returned.
                type: object
                x-kubernetes-validations:
                - rule: has(self.podSelector) || (has(self.allocatable) && size(self.allocatable) > 0)
                  message: give podSelector or allocatable
                properties:
                  namespace: {description: "Of the validators. Left out, it is the first component's.", <<: *dns-label}
                  podSelector:
                    description: >-
                      The node must have such a pod. Each must be newer than the restart, and Ready or Succeeded.
                    <<: *narrowing-selector
                  allocatable:
                    description: The least that the node must offer of each resource.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: ^[0-9]+([kMGTP]|[KMGTP]i)?$
                  timeoutSeconds: {description: For all of it., type: integer, format: int32, minimum: 1, default: 600}
              skipLabel:
                description: Nodes on which this label is true are not started.
                default: refit.dev/rollout-skip
                <<: *label-key
              safeLoadAnnotation:
                description: >-
                  A node annotation that a driver's pod sets and then waits on. Refit clears the node and removes it.
                <<: *label-key
          status:
            description: How the components and the nodes stand.
            type: object
            properties:
              observedGeneration: {description: The generation in force., type: integer, format: int64}
              components:
                description: In the order of the spec.
                type: array
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  properties:
                    name: {description: As in the spec., type: string}
                    revision: {description: "The current hash of each of its DaemonSets, separated by commas.", type: string}
                    reason: {description: "Ready, NoNodes, Missing, Stale, TooFewNodes, Outdated or Unavailable.", type: string}
                    desired: {description: Nodes that should have its pod., type: integer, format: int64}
                    updated: {description: Nodes whose pod is of the current revision., type: integer, format: int64}
                    ready: {description: Nodes whose pod is available., type: integer, format: int64}
              nodeStates:
                description: How many nodes are in each state.
                type: object
                additionalProperties: {type: integer, format: int64}
              troubledNodes:
                description: Up to 20 nodes that have failed, are blocked or are skipped.
                type: array
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  properties:
                    name: {description: The node., type: string}
                    state: {description: As in its label., type: string}
                    reason: {description: "The cause, in one word, for programs.", type: string}
                    message: {description: "The cause, for people.", type: string}
              conditions:
                description: Ready, Progressing and Degraded; and Unprotected while a DaemonSet is RollingUpdate.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [lastTransitionTime, message, reason, status, type]
                  properties:
                    type: {description: What the condition is about., type: string, maxLength: 316}
                    status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                    reason: {description: "The cause, in one word, for programs.", type: string, maxLength: 1024}
                    message: {description: "The cause, for people.", type: string, maxLength: 32768}
                    lastTransitionTime: {description: When status last changed., type: string, format: date-time}
                    observedGeneration: {description: The generation that was judged., type: integer, format: int64}
