# Gives every systemd service an environment variable, and reboots one drained node at a time for it.
apiVersion: skyhook.nvidia.com/v1alpha1
kind: Skyhook
metadata:
  name: reboot
spec:
  interruptionBudget: {count: 1}
  packages:
    reboot:
      image: refit.local/examples/reboot
      version: 1.0.0
      # With this, deleting the Skyhook removes the setting and reboots each node once more.
      uninstall: {enabled: true, apply: false}
      interrupt: {type: reboot}
      configInterrupts:
        environment: {type: reboot}
      configMap:
        environment: |
          REFIT_EXAMPLE=hello
