apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: standbyvolumes.refit.dev
spec:
  group: refit.dev
  names: {kind: StandbyVolume, listKind: StandbyVolumeList, plural: standbyvolumes, singular: standbyvolume, categories: [refit]}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: When, type: string, jsonPath: .spec.when}
    - {name: Claims, type: integer, jsonPath: .status.claims}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          Experimental. Attaches shared disks to the nodes that their pods might move to, so that a move does not
          wait for an attach. It does nothing unless Refit was installed with standbyVolumes.enabled, and a cluster
          admin has set refit.dev/max-attachments on the StorageClass or the PersistentVolume.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Which claims get standbys, and when.
            type: object
            required: [claimSelector]
            properties:
              claimSelector:
                description: Claims in this namespace. Of two StandbyVolumes that select one, the older has it.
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
              replicas:
                description: Standbys for each volume, as far as the disk's maximum allows.
                type: integer
                format: int32
                minimum: 1
                maximum: 16
                default: 1
              when:
                description: BeforeDrain attaches only when Refit is about to evict the pod.
                type: string
                enum: [BeforeDrain, Always]
                default: BeforeDrain
              steering:
                description: >-
                  Prefer gives new pods a preference for nodes that have the disk, if the namespace has the label
                  refit.dev/standby=enabled.
                type: string
                enum: [None, Prefer]
                default: Prefer
              prepareTimeoutSeconds:
                description: How long a drain waits for a standby before it evicts anyway.
                type: integer
                format: int32
                minimum: 0
                maximum: 600
                default: 120
              idleSeconds:
                description: How long standbys outlive the claim's last pod.
                type: integer
                format: int32
                minimum: 0
                default: 300
          status:
            description: Where each volume is attached.
            type: object
            properties:
              observedGeneration: {description: The generation in force., type: integer, format: int64}
              claims: {description: How many it has., type: integer, format: int64}
              volumes:
                description: Up to 200, those in trouble first.
                type: array
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  properties:
                    claim: {description: Its name., type: string}
                    primaryNode: {description: "Where its pod is, or the first of several.", type: string}
                    reason: {description: "How it stands, in one word, for programs.", type: string}
                    message: {description: "How it stands, for people.", type: string}
                    standbys:
                      description: The attachments that no pod uses.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        properties:
                          node: {description: Where it is attached., type: string}
                          state: {description: How far it is., type: string, enum: [Attaching, Ready, Releasing, Failed]}
                          lastError: {description: What the driver says., type: string}
              conditions:
                description: Ready is True while every claim has the standbys that it should have now.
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
