{{- with .Values.limitRange -}}
apiVersion: v1
kind: LimitRange
metadata: {{- include "refit.metadata" (list $ "package-limits") | nindent 2 }}
spec:
  limits:
  - type: Container
    {{- pick . "default" "defaultRequest" | toYaml | nindent 4 }}
{{- end }}
