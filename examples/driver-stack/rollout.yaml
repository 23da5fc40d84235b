# Replaces the outdated pods of daemonsets.yaml, one node at a time. Only pods that request the device are evicted.
apiVersion: refit.dev/v1alpha1
kind: DaemonSetRollout
metadata: {name: widgets}
spec:
  components:
    - {name: driver, namespace: widgets, daemonSet: driver, timeoutSeconds: 45}
    - name: plugin
      namespace: widgets
      daemonSet: plugin
      restart: WithEarlier
      pauseLabel: example.com/widget-plugin
  podDeletion:
    resources: [example.com/widget]
