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
{{- end }}
