apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deploymentpolicies.skyhook.nvidia.com
spec:
  group: skyhook.nvidia.com
  names:
    kind: DeploymentPolicy
    listKind: DeploymentPolicyList
    plural: deploymentpolicies
    singular: deploymentpolicy
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: >-
          Splits a Skyhook's nodes into compartments and rolls each out in batches. A Skyhook chooses one by
          spec.deploymentPolicy.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The compartments, with their budgets and strategies.
            type: object
            required: [default]
            properties:
              default:
                description: The rules for nodes that are in no compartment.
                type: object
                required: [strategy]
                properties:
                  budget: &budget
                    description: The most nodes that are worked on at once. Give count or percent.
                    type: object
                    properties:
                      count: {description: A number of nodes., type: integer, minimum: 1}
                      percent:
                        description: A share of the compartment, rounded down, and never less than one node.
                        type: integer
                        minimum: 1
                        maximum: 100
                  strategy: &strategy
                    description: How batches grow, up to the budget. Give one of fixed, linear and exponential.
                    type: object
                    properties:
                      fixed:
                        description: Every batch has the same size.
                        type: object
                        properties: &batches
                          initialBatch:
                            description: Nodes in the first batch. Defaults to 1.
                            type: integer
                            minimum: 1
                          batchThreshold:
                            description: The percentage of a batch that must succeed. Defaults to 100.
                            type: integer
                            minimum: 1
                            maximum: 100
                          failureThreshold:
                            description: Stop after this many failed batches in a row. Unset never stops.
                            type: integer
                            minimum: 1
                          safetyLimit:
                            description: >-
                              The percentage of progress from which a failed batch no longer slows or stops
                              the rollout. Defaults to 50.
                            type: integer
                            minimum: 1
                            maximum: 100
                      linear:
                        description: Batches grow by a number of nodes after a success, and shrink after a failure.
                        type: object
                        properties:
                          <<: *batches
                          delta: {description: That number. Defaults to 1., type: integer, minimum: 1}
                      exponential:
                        description: Batches grow by a factor after a success, and shrink after a failure.
                        type: object
                        properties:
                          <<: *batches
                          growthFactor: {description: That factor. Defaults to 2., type: integer, minimum: 2}
              compartments:
                description: >-
                  Groups of nodes that roll out side by side, each at its own pace. A node that matches several
                  belongs to the most cautious.
                type: array
                items:
                  type: object
                  required: [budget, name, selector]
                  properties:
                    name:
                      description: Unique in the policy, and not __default__.
                      type: string
                      minLength: 1
                    selector:
                      description: The compartment's nodes. Left empty, it takes every node.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          additionalProperties: {type: string}
                        matchExpressions:
                          description: Tests on labels, all of which must pass.
                          type: array
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {description: The label to test., type: string}
                              operator: {description: "In, NotIn, Exists or DoesNotExist.", type: string}
                              values:
                                description: Needed by In and NotIn, and not allowed otherwise.
                                type: array
                                x-kubernetes-list-type: atomic
                                items: {type: string}
                    budget: *budget
                    strategy: *strategy
              resetBatchStateOnCompletion:
                description: Start each new rollout from the first batch size, not from where the last one ended.
                type: boolean
                default: true
