{{- if not .Values.priorityClassName -}}
# Not a system class: for those a full node's kubelet kills workloads, whatever their PodDisruptionBudgets say.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {{- include "refit.clusterMetadata" (list . "maintenance") | nindent 2 }}
description: Keeps Refit's pods from being preempted in the middle of a change to a host.
value: 1000000000
preemptionPolicy: Never
{{- end }}
