# kured's job: reboot a node, drained and in its turn, when its package manager asks for that.
apiVersion: refit.dev/v1alpha1
kind: Trigger
metadata: {name: reboot-required}
spec:
  when: {hostFile: /var/run/reboot-required}
  attempts:
  - commands: [{reboot: {}}]
  maxParallel: 1
  forgetAfter: 6h
