apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runtimetasks.refit.dev
spec:
  group: refit.dev
  names:
    kind: RuntimeTask
    listKind: RuntimeTaskList
    plural: runtimetasks
    singular: runtimetask
    categories: [refit]
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Operation, type: string, jsonPath: '.metadata.labels.refit\.dev/operation'}
    - {name: Node, type: string, jsonPath: .spec.nodeName}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Command, type: string, jsonPath: .status.commandProgress}
    - {name: Waiting, type: string, jsonPath: .status.waitingReason}
    - {name: Error, type: string, jsonPath: .status.errorReason}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.errorMessage, priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          One group's commands on one node. Refit makes these; you may set approvedCommand and recoveryMode.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The node and the commands.
            type: object
            required: [nodeName, nodeUID, commands]
            properties:
              nodeName:
                description: The node.
                type: string
                maxLength: 253
                x-kubernetes-validations: &immutable
                - rule: self == oldSelf
                  message: only approvedCommand and recoveryMode can be changed
              nodeUID:
                description: A new Node of the same name is another node.
                type: string
                maxLength: 128
                x-kubernetes-validations: *immutable
              approvedCommand:
                description: In a Controlled Operation, the commands up to this one, from 1, may run.
                type: integer
                minimum: 0
              recoveryMode:
                description: What to do about the failed command. Refit clears it once it has acted.
                type: string
                enum: [RetryFailedCommand, SkipFailedCommand]
              commands:
                description: What to run, in order.
                x-kubernetes-validations: *immutable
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
                        <<: &renewal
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
                      properties: &kubeadm-flags
                        etcdUpgrade: {description: kubeadm's --etcd-upgrade., type: boolean}
                        certificateRenewal: {description: kubeadm's --certificate-renewal., type: boolean}
                        patches: {description: "kubeadm's --patches, a directory on the host.", type: string, maxLength: 1024}
                        ignorePreflightErrors:
                          description: kubeadm's --ignore-preflight-errors.
                          <<: &words {type: array, maxItems: 64, items: {type: string, maxLength: 256}}
                        skipPhases: {description: kubeadm's --skip-phases., <<: *words}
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
              completedCommands: {description: How many are behind it., type: integer}
              currentCommand: {description: "The one in hand, from 1.", type: integer}
              attempt: {description: "At that command, from 1.", type: integer}
              recoveredGeneration: {description: The generation whose recoveryMode was last acted on., type: integer}
              commandProgress: {description: Such as 2/4., type: string}
              attemptStartTime: {description: Set while an attempt is under way., type: string, format: date-time}
              bootID: {description: The node's when the command began., type: string}
              waitingReason: {description: "What it waits for, in one word.", type: string}
              waitingFor: {description: "What it waits for, for people.", type: string}
              wouldEvict: {description: "In a dry run, the pods that the drain would evict.", type: array, items: {type: string}}
              results:
                description: How each attempt ended, up to the last 128.
                type: array
                items:
                  type: object
                  properties:
                    command: {description: "Which command, from 1.", type: integer}
                    attempt: {description: "Which attempt, from 1.", type: integer}
                    outcome: {description: "Succeeded, ExecutionError, Timeout, Interrupted or ExternalCA.", type: string}
                    skipped: {description: "It failed, and an admin had the task go on.", type: boolean}
                    argv: {description: The last program that ran., type: array, items: {type: string}}
                    exitCode: {description: That program's., type: integer}
                    startTime: {description: When it began., type: string, format: date-time}
                    completionTime: {description: When it ended., type: string, format: date-time}
                    message: {description: What went wrong., type: string}
                    warning: {description: "What the admin should know, whatever the outcome.", type: string}
                    output: {description: The last 2 KiB., type: string}
                    nothingToDo: {description: No certificate expires soon enough to be renewed., type: boolean}
