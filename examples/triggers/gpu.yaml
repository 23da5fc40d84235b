# Reset the GPUs, then reboot, then call a person. Some monitor must keep the condition.
apiVersion: refit.dev/v1alpha1
kind: Trigger
metadata: {name: gpu}
spec:
  nodeSelector: {matchLabels: {pool: gpu}}
  when:
    condition: {type: GpuHealthy, status: "False", for: 5m}
  attempts:
  - commands: [{exec: {command: [nvidia-smi, --gpu-reset]}}]
  - commands: [{reboot: {}}]
