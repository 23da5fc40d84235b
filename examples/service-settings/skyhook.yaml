# Changes the settings of systemd-journald and restarts it, on one drained node at a time.
apiVersion: skyhook.nvidia.com/v1alpha1
kind: Skyhook
metadata:
  name: service-settings
spec:
  interruptionBudget: {count: 1}
  packages:
    service-settings:
      image: refit.local/examples/service-settings
      version: 1.0.0
      uninstall: {enabled: true, apply: false}
      # After an install, an upgrade or an uninstall.
      interrupt: {type: service, services: [systemd-journald]}
      # After a change to the file below.
      configInterrupts:
        journald.conf: {type: service, services: [systemd-journald]}
      configMap:
        journald.conf: |
          [Journal]
          RateLimitIntervalSec=30s
          RateLimitBurst=50000
