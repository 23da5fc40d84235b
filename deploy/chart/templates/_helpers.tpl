{{- define "refit.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The prefix of every object's name, cut to leave room for a suffix. */}}
{{- define "refit.fullname" -}}
{{- $name := include "refit.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{ .Values.fullnameOverride | default $joined | trunc 45 | trimSuffix "-" }}
{{- end }}

{{/* Skyhook's Deployment ends in -controller-manager. Ours must differ, as a selector cannot change. */}}
{{- define "refit.operator" -}}
{{ include "refit.fullname" . }}-operator
{{- end }}

{{- define "refit.selector" -}}
app.kubernetes.io/name: {{ include "refit.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/part-of: refit
{{- end }}

{{- define "refit.labels" -}}
{{ include "refit.selector" . }}
app.kubernetes.io/component: operator
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Health checks that were written for upstream find the operator's pods by the two that are added. */}}
{{- define "refit.podLabels" -}}
{{- $added := dict "app.kubernetes.io/component" "manager" "control-plane" "controller-manager" -}}
{{ merge $added (include "refit.labels" . | fromYaml) | toYaml }}
{{- end }}

{{- define "refit.priorityClass" -}}
{{ .Values.priorityClassName | default (printf "%s-maintenance" (include "refit.fullname" .)) }}
{{- end }}

{{/* The metadata of a cluster-scoped object, from (list ROOT SUFFIX). */}}
{{- define "refit.clusterMetadata" -}}
name: {{ include "refit.fullname" (first .) }}-{{ last . }}
labels: {{- include "refit.labels" (first .) | nindent 2 }}
{{- end }}

{{/* The same for an object in the release's namespace. */}}
{{- define "refit.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "refit.clusterMetadata" . }}
{{- end }}

{{/* A reference, from (list ROOT IMAGE). */}}
{{- define "refit.image" -}}
{{- $image := last . -}}
{{ $image.repository }}:{{ $image.tag | default (first .).Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* The port of a [host]:port. */}}
{{- define "refit.port" -}}
{{ splitList ":" . | last }}
{{- end }}

{{/* "true" or "false". */}}
{{- define "refit.secureMetrics" -}}
{{- $byPort := hasSuffix ":8443" .Values.controllerManager.manager.env.metricsPort -}}
{{ kindIs "bool" .Values.metrics.secure | ternary .Values.metrics.secure $byPort }}
{{- end }}

{{/* The operator's environment as a map. What the chart's other objects rely on cannot be overridden. */}}
{{- define "refit.settings" -}}
{{- $settings := dict "AGENT_IMAGE" (include "refit.image" (list . .Values.agentImage)) -}}
{{- $_ := set $settings "STEP_PRIORITY_CLASS" (include "refit.priorityClass" .) -}}
{{- with .Values.imagePullSecret }}{{ $_ := set $settings "IMAGE_PULL_SECRET" . }}{{ end -}}
{{- range $key, $value := .Values.controllerManager.manager.env -}}
{{- $_ := set $settings (snakecase $key | upper) $value -}}
{{- end -}}
{{- $fixed := dict
  "NAMESPACE" .Release.Namespace
  "RELEASE_NAME" .Release.Name
  "DEPLOYMENT_NAME" (include "refit.operator" .)
  "LEADER_ELECTION" "true"
  "METRICS_SECURE" (include "refit.secureMetrics" .)
  "ENABLE_STANDBY_VOLUMES" (toString .Values.standbyVolumes.enabled)
  "ENABLE_WEBHOOKS" (toString .Values.webhook.enable)
  "WEBHOOK_SECRET_NAME" .Values.webhook.secretName
  "WEBHOOK_SERVICE_NAME" .Values.webhook.serviceName -}}
{{ omit (mergeOverwrite $settings $fixed) "POD_NAME" | toYaml }}
{{- end }}

{{/* The keys of Skyhook's charts that were set and mean nothing here, separated by commas. */}}
{{- define "refit.ignoredValues" -}}
{{- $known := dict
  "" (list "agentImage" "controllerManager" "fullnameOverride" "global" "healthCheckSecrets" "image" "imagePullSecret" "limitRange"
    "metrics" "metricsService" "monitoring" "nameOverride" "noticeSecrets" "packagePolicy" "priorityClassName" "rbac" "standbyVolumes"
    "uninstall" "useHostNetwork" "webhook")
  "controllerManager." (list "manager" "nodeAffinity" "podDisruptionBudget" "replicas" "selectors"
    "serviceAccount" "tolerations")
  "controllerManager.manager." (list "containerSecurityContext" "env" "resources")
  "metrics." (list "addServiceAccountBinding" "secure" "serviceAccountName" "serviceAccountNamespace")
  "metricsService." (list "annotations" "type")
  "rbac." (list "createSkyhookEditorRole" "createSkyhookViewerRole")
  "webhook." (list "enable" "secretName" "serviceName") -}}
{{- $ignored := list -}}
{{- range $prefix, $keys := $known -}}
{{- $section := $.Values -}}
{{- range splitList "." $prefix | compact }}{{ $section = index $section . }}{{ end -}}
{{- range $key, $_ := $section -}}
{{- if not (has $key $keys) }}{{ $ignored = append $ignored (print $prefix $key) }}{{ end -}}
{{- end -}}
{{- end -}}
{{ join ", " $ignored }}
{{- end }}

{{/* Binds the role named by SUFFIX to an account, from (list ROOT KIND SUFFIX NAMESPACE ACCOUNT). */}}
{{- define "refit.binding" -}}
{{- $root := index . 0 }}{{ $kind := index . 1 }}{{ $suffix := index . 2 -}}
{{- $metadata := eq $kind "Role" | ternary "refit.metadata" "refit.clusterMetadata" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- include $metadata (list $root $suffix) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "refit.fullname" $root }}-{{ $suffix }}
subjects:
- {kind: ServiceAccount, namespace: {{ index . 3 | quote }}, name: {{ index . 4 | quote }}}
{{- end }}

{{/* What the operator's pods and the clean-up Job's have in common. */}}
{{- define "refit.podSettings" -}}
{{- $operator := .Values.controllerManager -}}
serviceAccountName: {{ include "refit.operator" . }}
terminationGracePeriodSeconds: 10
enableServiceLinks: false # A Service named "metrics" would set METRICS_PORT.
hostNetwork: {{ .Values.useHostNetwork }}
{{- with .Values.imagePullSecret }}
imagePullSecrets:
- name: {{ quote . }}
{{- end }}
securityContext: # The user is the image's, unless the platform assigns one.
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- with $operator.selectors }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $operator.tolerations }}
tolerations: {{- toYaml . | nindent 0 }}
{{- end }}
affinity:
  {{- with $operator.nodeAffinity.matchExpressions }}
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions: {{- toYaml . | nindent 8 }}
  {{- end }}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- include "refit.selector" . | nindent 12 }}
{{- end }}
