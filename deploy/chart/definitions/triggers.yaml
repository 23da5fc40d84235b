apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: triggers.refit.dev
spec:
  group: refit.dev
  names: {kind: Trigger, listKind: TriggerList, plural: triggers, singular: trigger, categories: [refit]}
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Selected, type: integer, jsonPath: .status.selected}
    - {name: Affected, type: integer, jsonPath: .status.affected}
    - {name: Held, type: integer, jsonPath: .status.held}
    - {name: Need-Person, type: integer, jsonPath: .status.needPerson}
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          Repairs a node by itself when a cause holds there, within the same budgets as all other work. Whoever
          may write one is root on every node.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: use a name of at most 63 characters, as it becomes part of a node annotation's key
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What to look out for, and what to try.
            type: object
            required: [when, attempts]
            properties:
              nodeSelector:
                description: The nodes to watch. Left out, it watches every node.
                type: object
                x-kubernetes-map-type: atomic
                properties:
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
                          type: string
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                        operator: {description: The test., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                        values:
                          description: Needed by In and NotIn, and not allowed otherwise.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: {type: string, maxLength: 63}
              when:
                description: The cause.
                type: object
                x-kubernetes-validations:
                - rule: "[has(self.condition), has(self.hostFile), has(self.hostCommand), has(self.uptime)].filter(each, each).size() == 1"
                  message: give exactly one of condition, hostFile, hostCommand and uptime
                properties:
                  condition:
                    description: The Node has this condition.
                    type: object
                    required: [type, status]
                    properties:
                      type: {description: "The condition, such as GpuHealthy.", type: string, minLength: 1, maxLength: 316}
                      status: {description: "What it is on a node that is ill, in quotes.", type: string, enum: ["True", "False", Unknown]}
                      for:
                        description: How long it must have been so, such as 5m.
                        <<: &duration
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                          - rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$')
                            message: write a duration such as 90s, 5m or 720h; there is no unit for days
                  hostFile:
                    description: The host has this file.
                    type: string
                    maxLength: 4096
                    x-kubernetes-validations:
                    - rule: self.startsWith('/')
                      message: write an absolute path, such as /var/run/reboot-required
                  hostCommand:
                    description: A program on the host ends with one of these codes. It runs as root, for at most a minute.
                    type: object
                    required: [command]
                    properties:
                      command: {description: The program and its arguments., type: array, minItems: 1, maxItems: 1024, items: {type: string}}
                      exitCodes:
                        description: Those that mean that the cause holds. All is well at 0, or at 1 if 0 is listed. Any other is an error.
                        type: array
                        minItems: 1
                        maxItems: 126
                        items: {type: integer, minimum: 0, maximum: 125}
                        default: [1]
                      every: {<<: *duration, description: How often it is run. At least 5s., default: 1h}
                  uptime: {<<: *duration, description: The host has been up for this long. At least 1h.}
              attempts:
                description: Tried in order under one hold, until the cause clears.
                type: array
                minItems: 1
                maxItems: 8
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [commands]
                  properties:
                    disruption: {description: How the node is taken out of service first., type: string, enum: [Cordon, Drain], default: Drain}
                    commands:
                      description: Run in order. If one fails, the next attempt follows.
                      minItems: 1
                      type: array
                      maxItems: 64
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        x-kubernetes-validations:
                        - rule: "[has(self.exec), has(self.reboot), has(self.wait), has(self.pass), has(self.fail)].filter(each, each).size() == 1"
                          message: give exactly one of exec, reboot, wait, pass and fail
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
                          reboot: {description: Done when the node is Ready with a new boot ID., type: object}
                          wait:
                            description: Lets time pass.
                            type: object
                            required: [seconds]
                            properties:
                              seconds: {description: How long., type: integer, minimum: 0, maximum: 31622400}
                          pass: {description: "Succeeds, for a rehearsal.", type: object}
                          fail: {description: "Fails, for a rehearsal.", type: object}
              settle: {<<: *duration, description: How long the cause may take to clear after an attempt., default: 5m}
              forgetAfter:
                <<: *duration
                description: A cause that is back sooner than this gets only the attempts that are left. At least 1h.
                default: 24h
              stopAbove:
                description: >-
                  While the cause holds on more nodes than this, and on more than one, nothing starts. A count or a
                  percentage. 20% for a condition, and no limit for the other causes, if not given.
                x-kubernetes-int-or-string: true
                maxLength: 16
                x-kubernetes-validations:
                - rule: "type(self) == int ? self >= 0 : self.matches('^([1-9][0-9]?|100)%$')"
                  message: write a count of 0 or more without quotes, or a percentage from 1% to 100%
              maxParallel:
                description: The most nodes that it holds. If not given, what the policies allow, or else 10%.
                type: integer
                minimum: 1
              paused: {description: "No command starts. One that runs is finished.", type: boolean}
          status:
            description: What it sees now.
            type: object
            properties:
              observedGeneration: {description: The generation in force., type: integer, format: int64}
              selected: {description: Nodes that it watches., type: integer}
              affected: {description: Those on which the cause holds., type: integer}
              held: {description: Those that it has taken out of service., type: integer}
              needPerson: {description: Those whose attempts are spent., type: integer}
              breakerClosed: {description: When the breaker last closed., type: string, format: date-time}
              conditions:
                description: >-
                  Ready is True while it has nothing to do. BreakerOpen, NeedsPerson, ProbeFailing and WriteRefused
                  are present only while true.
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
