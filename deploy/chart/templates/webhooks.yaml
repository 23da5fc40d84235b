{{- if .Values.webhook.enable -}}
apiVersion: v1
kind: Service
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ quote .Values.webhook.serviceName }}
  labels: {{- include "refit.labels" . | nindent 4 }}
spec:
  selector: {{- include "refit.selector" . | nindent 4 }}
  ports:
  - {name: webhook, port: 443, targetPort: webhooks}
{{- range $verb, $configuration := dict "mutate" "Mutating" "validate" "Validating" }}
---
# The operator fills in caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $configuration }}WebhookConfiguration
metadata: {{- include "refit.clusterMetadata" (list $ "admission") | nindent 2 }}
webhooks:
{{- range $api := list "skyhook" "nodewright" }}
{{- range $kind, $plural := dict $api (print $api "s") "deploymentpolicy" "deploymentpolicies" }}
- name: {{ $verb }}-{{ $kind }}{{ if and (ne $api "skyhook") (ne $api $kind) }}.{{ $api }}{{ end }}.nvidia.com
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote $.Release.Namespace }}
      name: {{ quote $.Values.webhook.serviceName }}
      path: /{{ $verb }}-{{ $api }}-nvidia-com-v1alpha1-{{ $kind }}
  rules:
  - apiGroups: [{{ $api }}.nvidia.com]
    apiVersions: [v1alpha1]
    resources: [{{ $plural }}]
    operations: [CREATE, UPDATE{{ if and (eq $verb "validate") (eq $kind "deploymentpolicy") }}, DELETE{{ end }}]
{{- end }}
{{- end }}
{{- if eq $verb "mutate" }}
# After those that put a spec in its normal form. A node must be yours to hold while the operator is down.
- name: stamp-author.refit.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 2
  clientConfig:
    service: {namespace: {{ quote $.Release.Namespace }}, name: {{ quote $.Values.webhook.serviceName }}, path: /stamp-author}
  matchConditions:
  - name: not-the-operator
    expression: request.userInfo.username != 'system:serviceaccount:{{ $.Release.Namespace }}:{{ include "refit.operator" $ }}'
  rules:
  {{- range $api := list "skyhook" "nodewright" }}
  - {apiGroups: [{{ $api }}.nvidia.com], apiVersions: [v1alpha1], resources: [{{ $api }}s], operations: [CREATE, UPDATE]}
  {{- end }}
  - apiGroups: [refit.dev]
    apiVersions: [v1alpha1]
    resources: [operations, nodeholds, daemonsetrollouts, triggers]
    operations: [CREATE, UPDATE]
{{- end }}
{{- if and (eq $verb "mutate") $.Values.standbyVolumes.enabled }}
- name: steer-pod.refit.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 2
  clientConfig:
    service: {namespace: {{ quote $.Release.Namespace }}, name: {{ quote $.Values.webhook.serviceName }}, path: /steer-pod}
  namespaceSelector:
    matchLabels: {refit.dev/standby: enabled}
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote $.Release.Namespace }}]}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
{{- end }}
{{- end }}
{{- end }}
