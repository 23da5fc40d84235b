{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ include "refit.fullname" . }}-dashboard
  labels: {{- include "refit.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  refit.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- if .Values.monitoring.prometheusOperator }}
{{- $labels := merge (include "refit.labels" . | fromYaml) .Values.monitoring.labels }}
{{- $metadata := dict "namespace" .Release.Namespace "name" (include "refit.fullname" .) "labels" $labels }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "refit.selector" . | nindent 6 }}
  endpoints:
  - port: metrics
    {{- if eq (include "refit.secureMetrics" .) "true" }}
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig: {insecureSkipVerify: true}
    {{- end }}
{{- end }}
