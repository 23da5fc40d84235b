apiVersion: v2
name: refit
description: Node maintenance for Kubernetes fleets, compatible with NVIDIA Skyhook and NodeWright
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.29.0-0"
