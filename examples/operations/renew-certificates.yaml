# Renews the control plane's certificates on each node where one has less than 60 days left.
apiVersion: refit.dev/v1alpha1
kind: Operation
metadata:
  name: renew-certificates
spec:
  renewCertificates:
    expiringWithin: 1440h
