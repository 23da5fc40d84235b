{{- $role := printf "%s-standbys" (include "refit.fullname" .) -}}
{{- $standbys := .Values.standbyVolumes.enabled -}}
{{- /* By hook: what is cleaned up, and whether standbys are part of it. */ -}}
{{- $jobs := dict -}}
{{- if .Values.uninstall.purge }}{{ $_ := set $jobs "pre-delete" (list "everything" $standbys) }}
{{- else if $standbys }}{{ $_ := set $jobs "pre-delete" (list "standbys" true) }}{{ end -}}
{{- if and (not $standbys) (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" $role) -}}
{{- $_ := set $jobs "pre-upgrade" (list "standbys" true) -}}
{{- end -}}
{{- range $hook, $job := $jobs }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "refit.metadata" (list $ $hook) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ $hook }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 2
  # Only a pod that was disrupted, as by a drain that the clean-up itself caused, is tried again.
  podFailurePolicy:
    rules:
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    - {action: FailJob, onExitCodes: {operator: In, values: [1]}}
  template:
    spec:
      {{- include "refit.podSettings" $ | nindent 6 }}
      restartPolicy: Never
      containers:
      - name: clean-up
        image: {{ include "refit.image" (list $ $.Values.image) | quote }}
        args:
        - --clean-up={{ first $job }}
        - --clean-up-timeout={{ $.Values.uninstall.timeout }}
        - --enable-standby-volumes={{ last $job }}
        - --standby-role={{ $role }}
        - --namespace={{ $.Release.Namespace }}
        - --log-encoder=console
        resources: {{- toYaml $.Values.controllerManager.manager.resources | nindent 10 }}
        securityContext: {{- toYaml $.Values.controllerManager.manager.containerSecurityContext | nindent 10 }}
        terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
{{- if .Values.uninstall.purge }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "refit.clusterMetadata" (list . "purge") | nindent 2 }}
rules:
- {apiGroups: [skyhook.nvidia.com], resources: [skyhooks, deploymentpolicies], verbs: [delete]}
- {apiGroups: [nodewright.nvidia.com], resources: [nodewrights, deploymentpolicies], verbs: [delete]}
- apiGroups: [refit.dev]
  resources: [operations, daemonsetrollouts, triggers, nodeholds, maintenancepolicies, standbyvolumes]
  verbs: [list, delete]
---
{{ include "refit.binding" (list . "ClusterRole" "purge" .Release.Namespace (include "refit.operator" .)) }}
{{- end }}
