# Looks at every worker, and then drains, changes and reboots them one at a time.
apiVersion: refit.dev/v1alpha1
kind: Operation
metadata:
  name: new-machine-notice
spec:
  custom:
    workflow:
    - metadata: {name: look}
      spec:
        nodeSelector: &workers
          matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
        disruption: None
        createStrategy: Parallel
        maxParallel: 10
        template:
          spec:
            commands:
            - exec: {command: [test, -w, /etc], idempotent: true}
    - metadata: {name: change}
      spec:
        nodeSelector: *workers
        template:
          spec:
            commands:
            - exec:
                command: [sh, -c, 'echo "$NOTICE" >>/etc/motd']
                env: {NOTICE: This machine is managed by Refit.}
              timeoutSeconds: 60
            - reboot: {}
