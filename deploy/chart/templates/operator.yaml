{{- $operator := .Values.controllerManager -}}
{{- $env := $operator.manager.env -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "refit.metadata" (list . "operator") | nindent 2 }}
spec:
  replicas: {{ $operator.replicas }}
  selector:
    matchLabels: {{- include "refit.selector" . | nindent 6 }}
  # Old pods do not wait for new ones. A new pod is ready only once the leader has made the certificate that it
  # needs, which an old leader with other webhook settings would never do.
  strategy:
    rollingUpdate: {maxUnavailable: 100%, maxSurge: 0}
  template:
    metadata:
      labels: {{- include "refit.podLabels" . | nindent 8 }}
    spec:
      priorityClassName: {{ include "refit.priorityClass" . | quote }}
      {{- include "refit.podSettings" . | nindent 6 }}
      containers:
      - name: operator
        image: {{ include "refit.image" (list . .Values.image) | quote }}
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        {{- range $name, $value := include "refit.settings" . | fromYaml }}
        - {name: {{ quote $name }}, value: {{ quote $value }}}
        {{- end }}
        ports:
        - {name: metrics, containerPort: {{ include "refit.port" $env.metricsPort }}}
        - {name: probes, containerPort: {{ include "refit.port" $env.probePort }}}
        {{- if .Values.webhook.enable }}
        - {name: webhooks, containerPort: {{ include "refit.port" $env.webhookPort }}}
        {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 2
          timeoutSeconds: 5
        resources: {{- toYaml $operator.manager.resources | nindent 10 }}
        securityContext: {{- toYaml $operator.manager.containerSecurityContext | nindent 10 }}
        terminationMessagePolicy: FallbackToLogsOnError
{{- if gt (int $operator.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "refit.metadata" (list . "operator") | nindent 2 }}
spec:
  minAvailable: {{ $operator.podDisruptionBudget.minAvailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "refit.selector" . | nindent 6 }}
{{- end }}
---
# Where the API server and the scrapers are is not known here, so only the ports are narrowed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "refit.metadata" (list . "operator") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "refit.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    {{- range list $env.metricsPort $env.probePort $env.webhookPort }}
    - port: {{ include "refit.port" . }}
    {{- end }}
  egress:
  - {}
