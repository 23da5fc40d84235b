{{- $account := include "refit.operator" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "refit.metadata" (list . "operator") | nindent 2 }}
  {{- with .Values.controllerManager.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "refit.clusterMetadata" (list . "operator") | nindent 2 }}
rules:
# What it is asked to do.
{{- range $kind := list "skyhook" "nodewright" }}
- {apiGroups: [{{ $kind }}.nvidia.com], resources: [{{ $kind }}s], verbs: [get, list, watch, patch]}
- {apiGroups: [{{ $kind }}.nvidia.com], resources: [{{ $kind }}s/status], verbs: [patch]}
# Some clusters ask for this before they accept an owner reference with blockOwnerDeletion.
- {apiGroups: [{{ $kind }}.nvidia.com], resources: [{{ $kind }}s/finalizers], verbs: [update]}
- {apiGroups: [{{ $kind }}.nvidia.com], resources: [deploymentpolicies], verbs: [get, list, watch]}
{{- end }}
- {apiGroups: [refit.dev], resources: [maintenancepolicies, nodeholds, operations], verbs: [get, list, watch]}
- {apiGroups: [refit.dev], resources: [runtimetaskgroups, runtimetasks], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [refit.dev], resources: [daemonsetrollouts, triggers], verbs: [get, list, watch, patch]}
- apiGroups: [refit.dev]
  resources: [maintenancepolicies/status, nodeholds/status, operations/status, runtimetaskgroups/status, runtimetasks/status,
              daemonsetrollouts/status, triggers/status]
  verbs: [patch]
- {apiGroups: [""], resources: [events], verbs: [create]}
# Recording progress, cordoning and draining.
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# Judging whether a node can be spared.
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces, persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list, watch]}
# Telling which pods of a DaemonSet are old, and which pods use a device.
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
{{- if .Values.webhook.enable }}
# Keeping caBundle right.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "refit.fullname" . }}-admission]
  verbs: [patch]
{{- end }}
{{- if eq (include "refit.secureMetrics" .) "true" }}
# Checking who reads the metrics.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
---
{{ include "refit.binding" (list . "ClusterRole" "operator" .Release.Namespace $account) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "refit.metadata" (list . "operator") | nindent 2 }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [create, patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
{{- with concat (.Values.healthCheckSecrets | default list) (.Values.noticeSecrets | default list) }}
- {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get]}
{{- end }}
# RBAC cannot narrow a create to one name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [3c22c1ae.nvidia.com], verbs: [get, update]}
{{- if .Values.webhook.enable }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ quote .Values.webhook.secretName }}]
  verbs: [list, watch, patch, delete] # OpenShift lets only those who may delete an object give it an owner.
- {apiGroups: [apps], resources: [deployments], resourceNames: [{{ $account }}], verbs: [list, watch]}
{{- end }}
---
{{ include "refit.binding" (list . "Role" "operator" .Release.Namespace $account) }}
---
# The version of a kubeadm cluster, for the checks before an upgrade.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: kube-system
  {{- include "refit.clusterMetadata" (list . "kubeadm-config") | nindent 2 }}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: kube-system
  {{- include "refit.clusterMetadata" (list . "kubeadm-config") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "refit.fullname" . }}-kubeadm-config}
subjects:
- {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ quote $account }}}
