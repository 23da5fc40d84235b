apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeholds.refit.dev
spec:
  group: refit.dev
  names: {kind: NodeHold, listKind: NodeHoldList, plural: nodeholds, singular: nodehold, categories: [refit]}
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Node, type: string, jsonPath: .spec.nodeName}
    - {name: Mode, type: string, jsonPath: .spec.mode}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Reason, type: string, jsonPath: .spec.reason}
    - {name: Urgent, type: boolean, jsonPath: .spec.urgent, priority: 1}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          Takes one node out of service for a person or another tool, within the same budgets as Refit's own
          work. Wait for the Ready condition, do the job, then delete the NodeHold to give the node back.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The node, and the state to put it in.
            type: object
            required: [nodeName]
            properties:
              nodeName:
                description: The node to hold. It cannot be changed.
                type: string
                maxLength: 253
                x-kubernetes-validations:
                - rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  message: write the node's name as kubectl get nodes shows it
                - rule: self == oldSelf
                  message: nodeName cannot be changed; create another NodeHold for the other node
              mode:
                description: Cordon keeps new pods away. Drain also evicts those that are there.
                type: string
                enum: [Cordon, Drain]
                default: Drain
              reason:
                description: What the node is held for. Shown to whoever asks about the node.
                type: string
                maxLength: 1024
              urgent:
                description: >-
                  Do not wait for any MaintenancePolicy. The node still counts against their budgets, and a
                  control-plane node still waits for the other control-plane nodes.
                type: boolean
                default: false
          status:
            description: Whether the node is yours yet.
            type: object
            properties:
              observedGeneration: {description: The generation in force., type: integer, format: int64}
              conditions:
                description: Ready is True once the node is in the state asked for. Until then it says why not.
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
