{{/* Pieces of CEL for package-policy.yaml. `use` is one of its variable `uses`. */}}

{{/* An image reference as the container runtime reads it: HOST/PATH, and whatever tag and digest it has. */}}
{{- define "refit.cel.canonical" -}}
[{{ . }}.split('/', 2)]
  .map(parts, size(parts) == 2 && parts[0].matches('[.:A-Z]|^localhost$') ? parts : ['docker.io', {{ . }}])
  .map(parts, [(parts[0].lowerAscii() + '/').replace(':443/', '/'), parts[1]])
  .map(parts, parts[0] in ['docker.io/', 'index.docker.io/', 'registry-1.docker.io/', 'registry.hub.docker.com/']
    ? 'docker.io/' + (parts[1].contains('/') ? '' : 'library/') + parts[1] : parts[0] + parts[1])[0]
{{- end }}

{{/* Whether two maps differ, from (list ONE OTHER IGNORED...). Typed clients write absent fields as empty ones. */}}
{{- define "refit.cel.differ" -}}
[[{{ index . 0 }}, {{ index . 1 }}], [{{ index . 1 }}, {{ index . 0 }}]].exists(pair, pair[0].exists(field,
  !(field in {{ slice . 2 | toJson }}) && (field in pair[1] ? pair[0][field] != pair[1][field]
    : !(pair[0][field] in [dyn(false), dyn(0), dyn(''), dyn([]), dyn({})]))))
{{- end }}

{{/* Whether one of the patterns matches all of a text, from (list TEXT PATTERNS). */}}
{{- define "refit.cel.matches" -}}
{{ first . }}.matches({{ last . | join ")|(?:" | printf "^(?:(?:%s))$" | toJson }})
{{- end }}

{{/* Whether a canonical reference is among a rule's registries and images, from (list REFERENCE RULE). */}}
{{- define "refit.cel.covers" -}}
{{- $reference := first . }}{{ $rule := last . -}}
true
{{- with $rule.registries }} && {{ include "refit.cel.matches" (list (print $reference ".split('/')[0]") .) }}{{ end }}
{{- with $rule.images }} && {{ include "refit.cel.matches" (list (print $reference ".find('^[^@]*/[^:@]*')") .) }}{{ end }}
{{- end }}

{{/* Whether `use` is among a rule's registries, images, versions and shas. */}}
{{- define "refit.cel.describes" -}}
{{ include "refit.cel.covers" (list "use.image" .) }}
{{- with .versions }} && {{ include "refit.cel.matches" (list "use.version" .) }}{{ end }}
{{- with .shas }} && use.sha in {{ toJson . }}{{ end }}
{{- end }}

{{/* Whether the requester may use an allow rule, from (list NAME RULE). */}}
{{- define "refit.cel.grants" -}}
{{- $name := first . }}{{ $rule := last . -}}
{{ $rule.anyone | default false }}
{{- range $rule.subjects }}
{{- if eq .kind "Group" }} || {{ toJson .name }} in request.userInfo.groups
{{- else if eq .kind "User" }} || request.userInfo.username == {{ toJson .name }}
{{- else }} || request.userInfo.username == {{ printf "system:serviceaccount:%s:%s" .namespace .name | toJson }}
{{- end }}
{{- end }}
{{- if $rule.rbac }}
|| authorizer.group('packagepolicy.nodewright.nvidia.com').resource('packagerules').name('{{ $name }}').check('use').allowed()
{{- end }}
{{- end }}

{{/* The uses in a variable, as one line of text. */}}
{{- define "refit.cel.listed" -}}
variables.{{ . }}.map(use, use.change + ' ' + use.field + ' (' + use.image.find('^[^@]*/[^:@]*')
  + (use.version == '' ? '' : ':' + use.version) + (use.sha == '' ? '' : '@' + use.sha)
  + (use.agent == '' ? '' : ', agent ' + use.agent) + ')').join(', ')
{{- end }}
