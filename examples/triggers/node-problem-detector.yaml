# Two of the conditions that Node Problem Detector keeps. Each is "True" on a node that is ill.
apiVersion: refit.dev/v1alpha1
kind: Trigger
metadata: {name: kernel-deadlock}
spec:
  when:
    condition: {type: KernelDeadlock, status: "True", for: 5m}
  attempts:
  - commands: [{reboot: {}}]
---
apiVersion: refit.dev/v1alpha1
kind: Trigger
metadata: {name: container-runtime}
spec:
  when:
    condition: {type: ContainerRuntimeUnhealthy, status: "True", for: 10m}
  attempts:
  - disruption: Cordon
    commands: [{exec: {command: [systemctl, restart, containerd], idempotent: true}}]
  - commands: [{reboot: {}}]
