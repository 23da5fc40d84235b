{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
# Step pods are privileged, and run as the namespace's default account. The operator's own pods stay restricted.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "refit.metadata" (list . "steps") | nindent 2 }}
rules:
- {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
---
{{ include "refit.binding" (list . "Role" "steps" .Release.Namespace "default") }}
{{- end }}
