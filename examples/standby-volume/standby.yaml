# Needs the chart's standbyVolumes.enabled, and a StorageClass with the annotation refit.dev/max-attachments.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    refit.dev/standby: enabled # New pods prefer the nodes that have their disks.
---
apiVersion: refit.dev/v1alpha1
kind: StandbyVolume
metadata: {name: db, namespace: shop}
spec:
  claimSelector:
    matchLabels: {app: db}
  when: BeforeDrain
