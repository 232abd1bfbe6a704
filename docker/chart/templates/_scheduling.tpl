{{- /* Not empty if one of `tolerations` matches `taint`. An empty key or effect matches any. */}}
{{- define "springbok.tolerates" -}}
{{- $taint := .taint }}
{{- range .tolerations }}
  {{- $key := or (not .key) (eq .key $taint.key) }}
  {{- $effect := or (not .effect) (eq .effect $taint.effect) }}
  {{- $value := or (eq (.operator | default "Equal") "Exists") (eq (.value | default "") ($taint.value | default "")) }}
  {{- if and $key $effect $value }}yes{{ end }}
{{- end }}
{{- end }}

{{- /* Empty if the scheduler may put a Pod with the nodeSelector and tolerations of `place` on `node`. */}}
{{- define "springbok.objections" -}}
{{- $labels := dig "metadata" "labels" dict .node }}
{{- range $label, $value := .place.nodeSelector }}
  {{- if not (and (hasKey $labels $label) (eq (get $labels $label) (toString $value))) }}label{{ end }}
{{- end }}
{{- $taints := dig "spec" "taints" list .node }}
{{- if dig "spec" "unschedulable" false .node }}
  {{- $taints = append $taints (dict "key" "node.kubernetes.io/unschedulable" "effect" "NoSchedule") }}
{{- end }}
{{- range $taints }}
  {{- $tolerated := include "springbok.tolerates" (dict "taint" . "tolerations" $.place.tolerations) }}
  {{- if not (or $tolerated (eq .effect "PreferNoSchedule")) }}taint{{ end }}
{{- end }}
{{- end }}
