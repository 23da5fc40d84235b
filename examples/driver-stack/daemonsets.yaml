# A pretend driver for the device example.com/widget, and a plugin that must be off while the driver restarts.
# Both are OnDelete, so a changed template restarts nothing until rollout.yaml has cleared a node.
#
#   kubectl label nodes --all example.com/widget-plugin=enabled
#   kubectl apply -f examples/driver-stack
#   kubectl -n widgets set env daemonset/driver VERSION=2
#   kubectl refit rollout status daemonsetrollout/widgets
apiVersion: v1
kind: Namespace
metadata: {name: widgets}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: driver, namespace: widgets}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: driver}}
  template:
    metadata: {labels: {app: driver}}
    spec:
      containers:
        - name: driver
          image: docker.io/library/busybox:latest
          imagePullPolicy: IfNotPresent
          env:
            - {name: VERSION, value: "1"}
          command:
            - sh
            - -c
            - trap 'echo unloaded; exit' TERM; echo "loaded $VERSION" | tee /dev/shm/loaded; sleep 2147483647 & wait
          # The next component waits for this, so it should mean that the device works.
          readinessProbe:
            exec: {command: [test, -e, /dev/shm/loaded]}
            periodSeconds: 2
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: plugin, namespace: widgets}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: plugin}}
  template:
    metadata: {labels: {app: plugin}}
    spec:
      nodeSelector: {example.com/widget-plugin: enabled}
      containers:
        - {name: plugin, image: "registry.k8s.io/pause:3.10"}
