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

{{- /* Helm would find out only half-way through the upgrade. */}}
{{- $name := include "refit.operator" . }}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace $name }}
{{- if not (deepEqual .spec.selector.matchLabels (include "refit.selector" $ | fromYaml)) }}
{{- fail (printf "the Deployment %s needs another selector, which Kubernetes cannot change. Run this, which leaves its pods running, and upgrade again: kubectl --namespace %s delete deployment %s --cascade=orphan" $name $.Release.Namespace $name) }}
{{- end }}
{{- end }}

{{- if and (.Values.packagePolicy).enabled (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail (printf "packagePolicy.enabled needs the ValidatingAdmissionPolicy of Kubernetes 1.30, and this is %s: upgrade the cluster, or set it to false" .Capabilities.KubeVersion.Version) }}
{{- end }}
