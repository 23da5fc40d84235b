{{- if eq .Release.Namespace "default" }}
{{- fail "Refit runs privileged pods in its namespace, so it needs one of its own instead of \"default\": add --namespace skyhook --create-namespace" }}
{{- end }}

{{- $replicas := int .Values.controllerManager.replicas }}
{{- $budget := toString .Values.controllerManager.podDisruptionBudget.minAvailable }}
{{- $needed := trimSuffix "%" $budget | int }}
{{- if hasSuffix "%" $budget }}{{ $needed = div (add (mul $needed $replicas) 99) 100 }}{{ end }}
{{- if and (gt $replicas 1) (ge (int $needed) $replicas) }}
{{- fail (printf "controllerManager.podDisruptionBudget.minAvailable (%s) must be below controllerManager.replicas (%d), or the operator's nodes could never be drained" $budget $replicas) }}
{{- end }}

{{- if (.Values.packagePolicy).enabled }}
{{- fail "packagePolicy.enabled: Refit has no allow-list for package images; enforce one with a ValidatingAdmissionPolicy, then set this to false" }}
{{- end }}
