{{- if .Values.standbyVolumes.enabled -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "refit.clusterMetadata" (list . "standbys") | nindent 2 }}
rules:
- {apiGroups: [refit.dev], resources: [standbyvolumes], verbs: [get, list, watch]}
- {apiGroups: [refit.dev], resources: [standbyvolumes/status], verbs: [patch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, patch]}
# The clean-up Job makes this role the owner of its request.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ include "refit.fullname" . }}-standbys]
  verbs: [get]
---
{{ include "refit.binding" (list . "ClusterRole" "standbys" .Release.Namespace (include "refit.operator" .)) }}
{{- end }}
