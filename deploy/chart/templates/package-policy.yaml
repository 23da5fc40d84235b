{{- if (.Values.packagePolicy).enabled -}}
{{- $policy := .Values.packagePolicy -}}
{{- range $name, $rule := $policy.allow }}
{{- if not (or $rule.registries $rule.images) }}
{{- fail (printf "packagePolicy.allow.%s covers nothing: give it registries or images" $name) }}
{{- else if eq (empty $rule.anyone) (empty (or $rule.subjects $rule.rbac)) }}
{{- fail (printf "packagePolicy.allow.%s must say who may use it: either anyone: true, or else subjects, rbac: true or both" $name) }}
{{- end }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "refit.clusterMetadata" (list . "package-policy") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    {{- range list "skyhook" "nodewright" }}
    - {apiGroups: [{{ . }}.nvidia.com], apiVersions: ["*"], resources: [{{ . }}s], operations: [CREATE, UPDATE, DELETE]}
    {{- end }}
    # An Operation's plan cannot be changed.
    - {apiGroups: [refit.dev], apiVersions: ["*"], resources: [operations], operations: [CREATE]}
  matchConditions:
  # It rewrites a spec in its normal form, and a purge deletes every object.
  - name: not-the-operator
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "refit.operator" . }}'
  variables:
  - name: spec
    expression: "object != null && has(object.spec) ? object.spec : {}"
  - name: oldSpec
    expression: "oldObject != null && has(oldObject.spec) ? oldObject.spec : {}"
  - name: packages
    expression: "'packages' in variables.spec ? variables.spec['packages'] : {}"
  - name: oldPackages
    expression: "'packages' in variables.oldSpec ? variables.oldSpec['packages'] : {}"
  # The other fields say where and how fast every package runs.
  - name: allChange
    expression: >-
      {{- include "refit.cel.differ" (list "variables.spec" "variables.oldSpec" "packages") | nindent 6 }}
  - name: uninstallsBegun
    expression: >-
      variables.packages.filter(name, name in variables.oldPackages &&
        [variables.oldPackages[name], variables.packages[name]].map(each,
          each.?uninstall.?enabled.orValue(false) && each.?uninstall.?apply.orValue(false)) == [false, true])
  - name: written
    expression: >-
      {{- $both := list "variables.packages[name]" "variables.oldPackages[name]" "name" }}
      variables.packages.filter(name, !(name in variables.oldPackages) || variables.allChange ||
        (name in variables.uninstallsBegun
          ? {{ include "refit.cel.differ" (append $both "uninstall") | indent 10 | trim }}
          : {{ include "refit.cel.differ" $both | indent 10 | trim }}))
  # To point a package at another image removes the old one.
  - name: removed
    expression: >-
      variables.oldPackages.filter(name, !(name in variables.packages) || name in variables.uninstallsBegun ||
        variables.packages[name].image != variables.oldPackages[name].image)
  - name: packageUses
    expression: >-
      (variables.written.map(name, [dyn(name in variables.oldPackages ? 'Update' : 'Add'), dyn(name), dyn(variables.packages[name])])
        + variables.removed.map(name, [dyn('Remove'), dyn(name), dyn(variables.oldPackages[name])])
      ).map(each, {
        'change': string(each[0]),
        'field': 'spec.packages.' + string(each[1]),
        'image': {{ include "refit.cel.canonical" "string(each[2].image)" | indent 8 | trim }},
        'version': string(each[2].version),
        'sha': string(each[2].?containerSHA.orValue('')),
        'agent': each[2].?agentImageOverride.orValue('') == '' ? '' :
          {{ include "refit.cel.canonical" "string(each[2].agentImageOverride)" | indent 10 | trim }}})
  # CEL cannot flatten lists. The images are joined by spaces, and a reference that has one is never pulled.
  - name: operationUses
    expression: >-
      [variables.spec.?upgrade.?binaries.?image.orValue(''),
        dyn(variables.spec.?custom.?workflow.orValue([]).map(group, group.spec.template.spec.commands.map(command,
          ['preflight', 'upgradeKubeadm', 'upgradeKubeletAndKubectl'].map(kind,
            string(command[?kind].?binaries.?image.orValue(''))).join(' ')).join(' ')).join(' '))
      ].map(each, string(each)).join(' ').split(' ').filter(image, image != '').map(image, {
        'change': 'Add',
        'field': 'binaries.image',
        'image': {{ include "refit.cel.canonical" "image" | indent 8 | trim }},
        'version': [image.split('@')[0].find(':[^:/]*$')].map(tag,
          tag != '' ? tag.substring(1) : image.contains('@') ? '' : 'latest')[0],
        'sha': image.find('@.*').replace('@', ''),
        'agent': ''})
  - name: uses
    expression: "request.kind.kind == 'Operation' ? variables.operationUses : variables.packageUses"
  - name: denied
    expression: >-
      variables.uses.filter(use, use.change != 'Remove' && (false
      {{- range $policy.deny }}
        || {{ include "refit.cel.describes" . }}
        {{- if not (or .versions .shas) }}
        || use.agent != '' && {{ include "refit.cel.covers" (list "use.agent" .) }}
        {{- end }}
      {{- end }}))
  {{- with $policy.allow }}
  {{- range $name, $rule := . }}
  # A variable, so that RBAC is asked once at most.
  - name: grants_{{ replace "-" "_" $name }}
    expression: >-
      {{- include "refit.cel.grants" (list $name $rule) | nindent 6 }}
  {{- end }}
  # What no rule covers, anyone may remove.
  - name: unallowed
    expression: >-
      variables.uses.filter(use, !(use.change == 'Remove'
      {{- range . }}
        && !({{ include "refit.cel.covers" (list "use.image" .) }})
      {{- end }}
      {{- range $name, $rule := . }}
        || use.change in {{ $rule.operations | default (list "Add" "Update" "Remove") | toJson }}
          && (use.change == 'Remove' ? {{ include "refit.cel.covers" (list "use.image" $rule) }}
            : {{ include "refit.cel.describes" $rule }}
              {{- if $rule.requireDigest }} && use.sha != ''{{ end }}
              && (use.agent == ''{{ with $rule.agentImages }} || {{ include "refit.cel.matches" (list "use.agent" .) }}{{ end }}))
          && variables.grants_{{ replace "-" "_" $name }}
      {{- end }}))
  {{- end }}
  validations:
  {{- $remedy := printf "Choose another image, or have packagePolicy changed in the Helm release %s/%s" .Release.Namespace .Release.Name }}
  - expression: size(variables.denied) == 0
    reason: Forbidden
    message: packagePolicy.deny refuses an image. {{ $remedy }}
    messageExpression: >-
      'packagePolicy.deny refuses: ' + {{ include "refit.cel.listed" "denied" | indent 6 | trim }}
        + '. {{ $remedy }}'
  {{- if $policy.allow }}
  - expression: size(variables.unallowed) == 0
    reason: Forbidden
    message: no rule of packagePolicy.allow permits this change. {{ $remedy }}
    messageExpression: >-
      'no rule of packagePolicy.allow lets ' + request.userInfo.username + ': '
        + {{ include "refit.cel.listed" "unallowed" | indent 8 | trim }}
        + '. {{ $remedy }}'
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "refit.clusterMetadata" (list . "package-policy") | nindent 2 }}
spec:
  policyName: {{ include "refit.fullname" . }}-package-policy
  validationActions: [{{ $policy.mode | default "Deny" }}]
{{- end }}
