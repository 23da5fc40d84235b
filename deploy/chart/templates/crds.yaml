{{- /* Templates, unlike a chart's crds folder, are upgraded. Skyhook's are templates too, and Helm would
delete them, with every Skyhook, on an upgrade to a chart that left them out. */}}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $kept := dict "annotations" ($.Values.uninstall.purge | ternary (dict) (dict "helm.sh/resource-policy" "keep")) }}
{{- $added := dict "metadata" $kept "spec" (dict "conversion" (dict "strategy" "None")) }}
---
{{ merge ($.Files.Get $path | fromYaml) $added | toYaml }}
{{- end }}
