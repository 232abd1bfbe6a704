{{- /*
A DaemonSet would start on all its nodes at once. A StatefulSet starts its next Pod only when the one
before is ready, so each is a lane that pulls on one node at a time. No two Pods share a node.
*/}}
{{- if .Values.prePull.enabled }}
{{- $nodes := int .Values.prePull.nodes }}
{{- $lanes := int .Values.prePull.concurrency }}
{{- if not $nodes }}
  {{- $all := (lookup "v1" "Node" "" "").items }}
  {{- range $all }}
    {{- if not (include "springbok.objections" (dict "node" . "place" $.Values.prePull)) }}
      {{- $nodes = add1 $nodes }}
    {{- end }}
  {{- end }}
  {{- if and $all (not $nodes) }}
    {{- fail "no node takes Pods with prePull.nodeSelector and prePull.tolerations" }}
  {{- end }}
{{- end }}
{{- $labels := include "springbok.labels" (dict "root" . "role" "pre-pull") }}
{{- range $lane := until $lanes }}
{{- $name := printf "%s-pull-%s-%d" (include "springbok.name" $) (sha256sum $.Values.image.name | trunc 6) $lane }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  podManagementPolicy: OrderedReady
  replicas: {{ div (sub (add ($nodes | default $lanes) $lanes) (add1 $lane)) $lanes }}
  selector:
    matchLabels: {springbok/lane: {{ $name }}}
  template:
    metadata:
      labels:
        springbok/lane: {{ $name }}
        {{- $labels | nindent 8 }}
    spec:
      {{- include "springbok.pod" (dict "root" $ "place" $.Values.prePull) | nindent 6 }}
      terminationGracePeriodSeconds: 0
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- $labels | nindent 18 }}
      containers:
        - name: pull
          {{- include "springbok.container" (dict "root" $) | nindent 10 }}
          command: [sleep, infinity]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 32Mi}
{{- end }}
{{- end }}
