apiVersion: v1
kind: Service
metadata: {{- include "refit.metadata" (list . "metrics") | nindent 2 }}
  {{- with .Values.metricsService.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.metricsService.type }}
  selector: {{- include "refit.selector" . | nindent 4 }}
  ports:
  - name: metrics
    port: {{ include "refit.port" .Values.controllerManager.manager.env.metricsPort }}
    targetPort: metrics
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "refit.clusterMetadata" (list . "metrics-reader") | nindent 2 }}
rules:
- {nonResourceURLs: [/metrics], verbs: [get]}
{{- with .Values.metrics }}
{{- if .addServiceAccountBinding }}
---
{{ include "refit.binding" (list $ "ClusterRole" "metrics-reader" .serviceAccountNamespace .serviceAccountName) }}
{{- end }}
{{- end }}
