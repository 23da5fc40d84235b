apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: operations.refit.dev
spec:
  group: refit.dev
  names:
    kind: Operation
    listKind: OperationList
    plural: operations
    singular: operation
    categories: [refit]
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Mode, type: string, jsonPath: .spec.executionMode}
    - {name: Groups, type: integer, jsonPath: .status.groups}
    - {name: Succeeded, type: integer, jsonPath: .status.succeededGroups}
    - {name: Current, type: string, jsonPath: .status.currentGroup}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          A one-off procedure across nodes: an upgrade with kubeadm, a renewal of its certificates, or your
          own commands. Whoever can create one is root on every node.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: the name becomes a label's value, so it may have 63 characters at most
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What to do, and how far to go unattended.
            type: object
            x-kubernetes-validations:
            - rule: "[has(self.upgrade), has(self.renewCertificates), has(self.custom)].exists_one(given, given)"
              message: give exactly one of upgrade, renewCertificates and custom
            - rule: has(self.upgrade) == has(oldSelf.upgrade) && has(self.custom) == has(oldSelf.custom)
              message: the plan cannot be changed; create another Operation
            properties:
              executionMode:
                description: >-
                  Auto runs to the end. Controlled runs only the commands that you approve. DryRun checks
                  the hosts and records what would be run.
                type: string
                enum: [Auto, Controlled, DryRun]
                default: Auto
                x-kubernetes-validations:
                - rule: (self == 'DryRun') == (oldSelf == 'DryRun')
                  message: only Auto and Controlled can be swapped; create another Operation
              paused: {description: "Running commands finish, and nothing new starts.", type: boolean, default: false}
              waitForDaemonSets:
                description: >-
                  A node stays cordoned until each of these has a ready pod on it. An entry is a DaemonSet's
                  NAMESPACE/NAME, or the name of a DaemonSetRollout.
                type: array
                maxItems: 64
                x-kubernetes-list-type: set
                items: {type: string, maxLength: 317}
              upgrade:
                description: Upgrades a kubeadm cluster, the control plane first.
                type: object
                required: [kubernetesVersion, binaries]
                x-kubernetes-validations: &immutable
                - rule: self == oldSelf
                  message: the plan cannot be changed; create another Operation
                properties:
                  kubernetesVersion: &version
                    description: An exact version, such as v1.34.3.
                    type: string
                    maxLength: 64
                    pattern: ^v[0-9]+\.[0-9]+\.[0-9]+([-+][-+.0-9A-Za-z]+)?$
                  binaries: &binaries
                    description: Where kubeadm, kubelet and kubectl come from.
                    type: object
                    x-kubernetes-validations:
                    - rule: has(self.image) != has(self.command) && has(self.image) == has(self.path)
                      message: give either image and path, or command
                    properties:
                      image: {description: An image that holds all three., type: string, minLength: 1, maxLength: 1024}
                      path: {description: Their directory in that image., type: string, pattern: ^/, maxLength: 1024}
                      command:
                        description: A program on the host that installs $REFIT_COMPONENTS at $REFIT_VERSION.
                        <<: &argv
                          type: array
                          minItems: 1
                          maxItems: 1024
                          items: {type: string}
                  workerSelector:
                    description: The workers to upgrade. Left out, it is all of them.
                    <<: &selector
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          maxProperties: 64
                          additionalProperties: {type: string, maxLength: 63}
                        matchExpressions:
                          description: Tests on labels, all of which must pass.
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [key, operator]
                            x-kubernetes-validations:
                            - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                              message: In and NotIn need values; Exists and DoesNotExist take none
                            properties:
                              key: {description: The label to test., type: string, maxLength: 317}
                              operator: {description: The test., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values:
                                description: What the label is compared with.
                                type: array
                                maxItems: 5000
                                items: {type: string, maxLength: 253}
                  maxParallelWorkers: {description: How many workers at once., type: integer, minimum: 1, default: 1}
                  <<: &kubeadm-flags
                    etcdUpgrade: {description: kubeadm's --etcd-upgrade., type: boolean}
                    certificateRenewal: {description: kubeadm's --certificate-renewal., type: boolean}
                    patches: {description: "kubeadm's --patches, a directory on the host.", type: string, maxLength: 1024}
                    ignorePreflightErrors:
                      description: kubeadm's --ignore-preflight-errors.
                      <<: &words {type: array, maxItems: 64, items: {type: string, maxLength: 256}}
                    skipPhases: {description: kubeadm's --skip-phases., <<: *words}
              renewCertificates:
                description: Renews the control plane's certificates and restarts it, one node at a time.
                type: object
                x-kubernetes-validations: *immutable
                properties: &renewal
                  certificates:
                    description: Names that kubeadm certs renew accepts. Left out, it is all.
                    type: array
                    maxItems: 64
                    items: {type: string, maxLength: 64, pattern: "^[a-z][-.a-z0-9]*$"}
                  expiringWithin:
                    description: Leave a node alone unless one of them expires within this time, such as 720h.
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(h|m|s))+$
              custom:
                description: Runs your own commands.
                type: object
                required: [workflow]
                x-kubernetes-validations: *immutable
                properties:
                  workflow:
                    description: Groups, which run in this order.
                    type: array
                    minItems: 1
                    maxItems: 32
                    x-kubernetes-validations:
                    - rule: self.all(one, self.exists_one(other, other.metadata.name == one.metadata.name))
                      message: give each group a name of its own
                    items:
                      type: object
                      required: [metadata, spec]
                      properties:
                        metadata:
                          description: What the group is called.
                          type: object
                          required: [name]
                          properties:
                            name:
                              description: Lower-case letters, digits and dashes.
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        spec:
                          description: The group.
                          type: object
                          required: [nodeSelector, template]
                          x-kubernetes-validations:
                          - rule: "!self.continueOnFailure || self.disruption == 'None'"
                            message: continueOnFailure needs disruption None
                          - rule: self.disruption != 'None' || !self.template.spec.commands.exists(each, has(each.reboot))
                            message: a reboot needs disruption Cordon or Drain
                          - rule: self.maxParallel == 1 || self.createStrategy == 'Parallel'
                            message: maxParallel needs createStrategy Parallel
                          properties:
                            nodeSelector:
                              description: The nodes to work on. {} is every node.
                              <<: *selector
                            nodeFilter:
                              description: Head is the first of those by name, and Tail the rest.
                              type: string
                              enum: [All, Head, Tail]
                              default: All
                            createStrategy:
                              description: One node at a time, or up to maxParallel. The gate may allow fewer.
                              type: string
                              enum: [Serial, Parallel]
                              default: Serial
                            maxParallel: {description: How many nodes at once., type: integer, minimum: 1, default: 1}
                            disruption:
                              description: The state that a node is put in first. None takes no hold and no budget.
                              type: string
                              enum: [None, Cordon, Drain]
                              default: Drain
                            continueOnFailure:
                              description: A failed node stops no other, and the group fails at the end.
                              type: boolean
                              default: false
                            template:
                              description: What each node's RuntimeTask is made from.
                              type: object
                              required: [spec]
                              properties:
                                spec:
                                  description: The task.
                                  type: object
                                  required: [commands]
                                  properties:
                                    commands:
                                      description: What to run, in order.
                                      type: array
                                      minItems: 1
                                      maxItems: 64
                                      items:
                                        type: object
                                        x-kubernetes-validations:
                                        - rule: >-
                                            [has(self.preflight), has(self.upgradeKubeadm), has(self.kubeadmUpgradeApply),
                                            has(self.kubeadmUpgradeNode), has(self.upgradeKubeletAndKubectl),
                                            has(self.kubeadmRenewCertificates), has(self.restartControlPlane),
                                            has(self.waitControlPlane), has(self.exec), has(self.reboot), has(self.wait),
                                            has(self.pass), has(self.fail)].exists_one(given, given)
                                          message: give exactly one command in each item, such as exec or reboot
                                        properties:
                                          timeoutSeconds:
                                            description: Then it is stopped and has failed. 900 by default, and 1800 for kubeadm upgrade.
                                            type: integer
                                            minimum: 1
                                            maximum: 31622400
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
                                          preflight:
                                            description: Checks that kubeadm manages the host and can do the work. Changes nothing.
                                            type: object
                                            properties:
                                              kubernetesVersion: *version
                                              binaries: *binaries
                                              <<: *renewal
                                          upgradeKubeadm:
                                            description: Installs kubeadm.
                                            <<: &installation
                                              type: object
                                              required: [kubernetesVersion, binaries]
                                              properties: {kubernetesVersion: *version, binaries: *binaries}
                                          upgradeKubeletAndKubectl: {description: "Installs both, and restarts the kubelet.", <<: *installation}
                                          kubeadmUpgradeNode:
                                            description: Runs kubeadm upgrade node.
                                            type: object
                                            properties: *kubeadm-flags
                                          kubeadmUpgradeApply:
                                            description: Runs kubeadm upgrade plan, then kubeadm upgrade apply.
                                            type: object
                                            required: [kubernetesVersion]
                                            properties: {kubernetesVersion: *version, <<: *kubeadm-flags}
                                          kubeadmRenewCertificates: {description: Runs kubeadm certs renew., type: object, properties: *renewal}
                                          restartControlPlane: {description: Restarts the node's static control-plane pods in turn., type: object}
                                          waitControlPlane:
                                            description: Waits until those pods are healthy, and run the version if one is given.
                                            type: object
                                            properties: {kubernetesVersion: *version}
          status:
            description: How far it has come.
            type: object
            properties:
              phase:
                description: How far it has come.
                type: string
                enum: [Pending, Running, Paused, Succeeded, Failed, Deleted]
              paused: {description: Whether the phase is Paused., type: boolean}
              startTime: {description: When it began., type: string, format: date-time}
              completionTime: {description: "Once this is set, nothing more happens.", type: string, format: date-time}
              errorReason: {description: "Why it has failed, in one word.", type: string}
              errorMessage: {description: "Why it has failed, for people.", type: string}
              observedGeneration: {description: The generation in force., type: integer, format: int64}
              groups: {description: How many the plan has., type: integer}
              runningGroups: {description: One at most., type: integer}
              succeededGroups: {description: Those that are done., type: integer}
              failedGroups: {description: One at most., type: integer}
              invalidGroups: {description: Those that do not match the plan., type: integer}
              currentGroup: {description: The one in hand., type: string}
              controlPlane:
                description: The UIDs of the control-plane nodes by name, as they were at the start.
                type: object
                additionalProperties: {type: string}
              conditions:
                description: Ready is True once it has succeeded. The others say what it waits for.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [lastTransitionTime, message, reason, status, type]
                  properties:
                    type: {description: What the condition is about., type: string}
                    status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                    reason: {description: "The cause, in one word, for programs.", type: string}
                    message: {description: "The cause, for people.", type: string}
                    lastTransitionTime: {description: When status last changed., type: string, format: date-time}
                    observedGeneration: {description: The generation that was judged., type: integer, format: int64}
