apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenancepolicies.refit.dev
spec:
  group: refit.dev
  names:
    kind: MaintenancePolicy
    listKind: MaintenancePolicyList
    plural: maintenancepolicies
    singular: maintenancepolicy
    categories: [refit]
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Max Unavailable, type: string, jsonPath: .spec.maxUnavailable}
    - {name: Paused, type: boolean, jsonPath: .spec.paused}
    - {name: Selected, type: integer, jsonPath: .status.selected}
    - {name: Unavailable, type: integer, jsonPath: .status.unavailable}
    - {name: Held, type: integer, jsonPath: .status.held}
    - {name: Waiting, type: integer, jsonPath: .status.waiting}
    - {name: Window Open, type: boolean, jsonPath: .status.windowOpen}
    # A column of type date shows an age, which a time in the future does not have.
    - {name: Next Change, type: string, jsonPath: .status.nextChange}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          Limits how many nodes are out of service, where and when, across every kind of work. A node that
          several policies select needs the consent of each.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The limits, and how nodes leave and return to service.
            type: object
            properties:
              nodeSelector:
                description: The nodes that the policy covers. Left out, it covers every node.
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
                      x-kubernetes-validations:
                      - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                        message: In and NotIn need values; Exists and DoesNotExist take none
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
              paused:
                description: >-
                  Start nothing on the policy's nodes, not even work that needs no hold. A held node that is
                  still untouched is given back, and one that is part-way through its work finishes.
                type: boolean
              maxUnavailable:
                description: >-
                  A count such as 2, or a share such as 10%, which is rounded down but is at least one node.
                  Held, cordoned and not Ready nodes all count, whatever the cause. 0 lets nothing start.
                  Left out, only each piece of work's own limit applies.
                x-kubernetes-int-or-string: true
                maxLength: 16
                x-kubernetes-validations:
                - rule: "type(self) == int ? self >= 0 : self.matches('^([1-9][0-9]?|100)%$')"
                  message: write a count of 0 or more without quotes, or a percentage from 1% to 100%
              topology:
                description: Keeps the work within a few failure domains at a time.
                type: object
                required: [key]
                properties:
                  key:
                    <<: *label-key
                    description: >-
                      The node label that names a domain, such as topology.kubernetes.io/zone. Nodes that lack
                      it form a domain together.
                  maxDomains:
                    description: How many domains may have held nodes at once.
                    type: integer
                    minimum: 1
                    default: 1
                  together:
                    description: >-
                      Take all the nodes of a domain that await some work at once, or none of them, as an NVLink
                      rack needs for a driver change.
                    type: boolean
              windows:
                description: >-
                  When work may start on a node. Work that has started carries on past the end. With no
                  windows, any time will do.
                type: array
                maxItems: 64
                items:
                  type: object
                  required: [start, end]
                  properties:
                    start:
                      description: The opening time by the wall clock, as "HH:MM".
                      <<: &time-of-day
                        type: string
                        maxLength: 16
                        x-kubernetes-validations:
                        - rule: self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]$')
                          message: write a time from "00:00" to "23:59"
                    end:
                      <<: *time-of-day
                      description: The closing time. Unless it is later than start, it falls on the next day.
                    timeZone:
                      description: >-
                        An IANA zone, such as Europe/Berlin. If the operator does not know it, the window stays
                        closed and the status says so.
                      type: string
                      minLength: 1
                      maxLength: 64
                      default: UTC
                    days:
                      description: The days on which the window opens. Left out, every day.
                      type: array
                      minItems: 1
                      x-kubernetes-list-type: set
                      items: {type: string, enum: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]}
                    weeksOfMonth:
                      description: >-
                        Which of those days in a month: 1 for the first, up to 5, and -1 for the last. Left
                        out, all of them.
                      type: array
                      minItems: 1
                      x-kubernetes-list-type: set
                      items: {type: integer, enum: [1, 2, 3, 4, 5, -1]}
              blackouts:
                description: Periods in which no work starts, even inside a window.
                type: array
                maxItems: 256
                items:
                  type: object
                  required: [from, until]
                  x-kubernetes-validations:
                  - rule: self.from < self.until
                    message: until must be later than from
                  properties:
                    from:
                      description: The beginning, such as "2027-11-25T00:00:00Z".
                      type: string
                      format: date-time
                    until: {description: The first moment after it., type: string, format: date-time}
                    reason: {description: Shown to whoever asks why a node waits., type: string, maxLength: 1024}
              healthChecks:
                description: >-
                  PromQL queries. No hold starts while one returns any series, or while its server does not
                  answer.
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, url, query]
                  properties:
                    name: {description: Shown to whoever asks why a node waits., type: string, minLength: 1, maxLength: 63}
                    url:
                      description: The server, such as http://prometheus.monitoring:9090, without /api/v1/query.
                      type: string
                      maxLength: 1024
                      x-kubernetes-validations:
                      - rule: self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')
                        message: write an address like http://prometheus.monitoring:9090, with no user, password or query
                    query: {description: "Such as ALERTS{severity='critical'}.", type: string, minLength: 1, maxLength: 2048}
                    interval:
                      description: The pause between two queries, from 1s to 1h.
                      type: string
                      maxLength: 32
                      default: 30s
                    secretName:
                      description: >-
                        A Secret in the operator's namespace, with the keys url, which must be the same, and
                        token or ca.crt. The chart's healthCheckSecrets must list it.
                      type: string
                      maxLength: 253
              pullImagesFirst:
                description: >-
                  Pull a package's images to a node before cordoning it, so that a slow or failed pull happens
                  while the node still serves.
                type: boolean
                default: true
              drain:
                description: How nodes are emptied.
                type: object
                default: {}
                x-kubernetes-validations:
                - rule: has(self.timeout) || !has(self.onTimeout) || self.onTimeout == 'Wait'
                  message: onTimeout GiveUp or Evict needs a timeout
                properties:
                  waitForPods:
                    description: Pods that are never evicted. A node's drain waits until they have ended.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - rule: >-
                        has(self.matchLabels) && size(self.matchLabels) > 0 ||
                        has(self.matchExpressions) && size(self.matchExpressions) > 0
                      message: give matchLabels or matchExpressions, or leave waitForPods out
                    properties: *selector
                  force:
                    description: >-
                      Also evict pods that will not come back: one with no controller, or of a Job that would
                      fail or has asked not to be disrupted. Otherwise their node waits, uncordoned.
                    type: boolean
                  fitCheck:
                    description: >-
                      What to do with a node whose pods would find no room elsewhere. Ignore does not look, Warn
                      reports the node and takes it last, and Require leaves it in service.
                    type: string
                    enum: [Ignore, Warn, Require]
                    default: Warn
                  timeout:
                    description: How long a drain may take from the cordon, such as 30m. Left out, no limit.
                    <<: &duration
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                      - rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$')
                        message: write a duration like 90s, 30m or 1h30m
                  onTimeout:
                    description: >-
                      Wait reports the node and goes on draining. GiveUp returns it to service, unless its
                      disruptive work has begun, and comes back to it later. Evict ends the wait for protected
                      pods, and evicts them as their PodDisruptionBudgets allow.
                    type: string
                    enum: [Wait, GiveUp, Evict]
                    default: Wait
                  reserve:
                    description: >-
                      How many more busy nodes to cordon ahead of their turn, as a count such as 20 or a share
                      such as 25%. They use none of the budget until their jobs end. Left out, none.
                    x-kubernetes-int-or-string: true
                    maxLength: 16
                    x-kubernetes-validations:
                    - rule: "type(self) == int ? self >= 0 : self.matches('^([1-9][0-9]?|100)%$')"
                      message: write a count of 0 or more without quotes, or a percentage from 1% to 100%
                  preferFinished:
                    description: >-
                      Put a PreferNoSchedule taint on the nodes that await their turn, so that evicted pods land
                      on finished ones.
                    type: boolean
                  jobLabels:
                    description: >-
                      Pod labels that name a job, besides those that Refit knows. The nodes of one job are
                      drained together.
                    type: array
                    maxItems: 16
                    x-kubernetes-list-type: set
                    items: *label-key
              notices:
                description: Webhooks that hear when work on these nodes starts, ends, fails or needs a person.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [secretName]
                items:
                  type: object
                  required: [secretName]
                  properties:
                    secretName:
                      description: >-
                        A Secret in the operator's namespace, with the key url, and perhaps ca.crt. The chart's
                        noticeSecrets must list it.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    format: {description: What the receiver takes., type: string, enum: [JSON, Slack], default: JSON}
                    events:
                      description: What it hears of. Left out, all.
                      type: array
                      x-kubernetes-list-type: set
                      items: {type: string, enum: [Started, Finished, Failed, NeedsPerson]}
              hold:
                description: How a held node is marked.
                type: object
                properties:
                  labels:
                    description: Set together with the cordon. At the release, what was there is put back.
                    type: object
                    maxProperties: 16
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
              release:
                description: What must be true before a node counts as back in service.
                type: object
                default: {}
                properties:
                  waitForDaemonSets:
                    description: >-
                      The node stays cordoned until each of these has a ready pod on it. An entry is a
                      DaemonSet's NAMESPACE/NAME, or the name of a DaemonSetRollout. One that does not exist
                      blocks the release.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: set
                    items:
                      type: string
                      maxLength: 317
                      x-kubernetes-validations:
                      - rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: write NAMESPACE/NAME, such as kube-system/cilium
                  conditions:
                    description: >-
                      The node stays cordoned until a monitor has given it each of these conditions, in a report
                      made since any reboot.
                    type: array
                    maxItems: 32
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items:
                      type: object
                      required: [type, status]
                      properties:
                        type: {description: "The condition, such as GpuHealthy.", type: string, minLength: 1, maxLength: 316}
                        status: {description: "What it must be, in quotes.", type: string, enum: ["True", "False"]}
                  commands:
                    description: >-
                      The node stays cordoned until these have passed on its host, in order. They run as root.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      x-kubernetes-validations:
                      - rule: "[has(self.exec), has(self.wait), has(self.pass), has(self.fail)].filter(each, each).size() == 1"
                        message: give exactly one of exec, wait, pass and fail
                      properties:
                        timeoutSeconds: {description: "How long it may take. 900 if not given.", type: integer, minimum: 1, maximum: 31622400}
                        exec:
                          description: Runs a program on the host, as root and without a shell. Success is exit 0.
                          type: object
                          required: [command]
                          properties:
                            command: {description: The program and its arguments., type: array, minItems: 1, maxItems: 1024, items: {type: string}}
                            env: {description: More variables for it., type: object, maxProperties: 256, additionalProperties: {type: string}}
                            idempotent: {description: "If it is interrupted, run it once more without asking.", type: boolean}
                        wait:
                          description: Lets time pass.
                          type: object
                          required: [seconds]
                          properties:
                            seconds: {description: How long., type: integer, minimum: 0, maximum: 31622400}
                        pass: {description: "Succeeds, for a rehearsal.", type: object}
                        fail: {description: "Fails, for a rehearsal.", type: object}
                  waitForWorkloads:
                    description: >-
                      After the uncordon, keep counting the node until the ReplicaSets and StatefulSets that it
                      evicted from have recovered.
                    type: boolean
                    default: false
                  soak:
                    <<: *duration
                    description: Keep counting the node for this long after everything else, such as 2m.
                    default: 0s
          status:
            description: What the policy sees now.
            type: object
            properties:
              observedGeneration: {description: The generation in force., type: integer, format: int64}
              selected: {description: Nodes that the policy covers., type: integer}
              unavailable: {description: Those that count against maxUnavailable., type: integer}
              held: {description: Those that Refit has taken out of service., type: integer}
              waiting: {description: Those whose work may not start yet., type: integer}
              windowOpen: {description: Whether the time allows work to start., type: boolean}
              nextChange: {description: When windowOpen will next change., type: string, format: date-time}
              healthChecks:
                description: The latest answer to each check.
                type: array
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  properties:
                    name: {description: The check., type: string}
                    state: {description: "Pending, Quiet, Firing or Failing.", type: string}
                    message: {description: "A series that it returns, or the error.", type: string}
              waitingNodes:
                description: Up to 20 of the waiting nodes.
                type: array
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {description: The node., type: string}
                    reason: {description: "Why it waits, in one word, for programs.", type: string}
                    message: {description: "Why it waits, for people.", type: string}
              conditions:
                description: Whether the policy is understood. One that is not lets nothing start.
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
