{{- $read := list "get" "list" "watch" }}
{{- $roles := dict }}
{{- if .Values.rbac.createSkyhookViewerRole }}{{ $_ := set $roles "skyhook-viewer" $read }}{{ end }}
{{- if .Values.rbac.createSkyhookEditorRole }}
{{- $_ := set $roles "skyhook-editor" (concat $read (list "create" "update" "patch" "delete")) }}
{{- end }}
{{- range $suffix, $verbs := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "refit.clusterMetadata" (list $ $suffix) | nindent 2 }}
rules:
{{- range $kind := list "skyhook" "nodewright" }}
- {apiGroups: [{{ $kind }}.nvidia.com], resources: [{{ $kind }}s, deploymentpolicies], verbs: {{ toJson $verbs }}}
- {apiGroups: [{{ $kind }}.nvidia.com], resources: [{{ $kind }}s/status], verbs: [get]}
{{- end }}
# plan, why and rollout status run the operator's planner, so they read what it reads.
- apiGroups: [refit.dev]
  resources: [maintenancepolicies, nodeholds, operations, runtimetaskgroups, runtimetasks, daemonsetrollouts, standbyvolumes, triggers]
  verbs: {{ toJson $read }}
- apiGroups: [""]
  resources: [nodes, pods, configmaps, namespaces, persistentvolumes, persistentvolumeclaims]
  verbs: {{ toJson $read }}
- apiGroups: [apps]
  resources: [deployments, daemonsets, replicasets, statefulsets, controllerrevisions]
  verbs: {{ toJson $read }}
- {apiGroups: [batch], resources: [jobs], verbs: {{ toJson $read }}}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: {{ toJson $read }}}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: {{ toJson $read }}}
- apiGroups: [storage.k8s.io]
  resources: [csinodes, csidrivers, storageclasses, volumeattachments]
  verbs: {{ toJson $read }}
# For package logs and operation logs.
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}
