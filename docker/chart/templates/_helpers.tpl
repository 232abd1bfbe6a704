{{- define "springbok.name" -}}
{{ .Release.Name | trunc 36 | trimSuffix "-" }}
{{- end }}

{{- define "springbok.labels" -}}
app.kubernetes.io/name: springbok
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "springbok.firstLearner" -}}
{{ include "springbok.name" . }}-learner-0.{{ include "springbok.name" . }}-learners
{{- end }}

{{- /* What every Pod has. `place` holds its nodeSelector and tolerations. */}}
{{- define "springbok.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {{ toJson .place.nodeSelector }}
tolerations: {{ toJson .place.tolerations }}
imagePullSecrets:
{{- range .root.Values.image.pullSecrets }}
  - name: {{ quote . }}
{{- end }}
{{- if .root.Values.image.credentials }}
  - name: {{ include "springbok.name" .root }}-registry
{{- end }}
{{- end }}

{{- define "springbok.container" -}}
image: {{ .image | default .root.Values.image.name | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "springbok.keyVolume" -}}
- name: key
  secret:
    secretName: {{ .Values.run.keySecret | default (printf "%s-key" (include "springbok.name" .)) | quote }}
    defaultMode: 0440
{{- end }}

{{- /* Status 2 is bad input, which another try would not mend. A preemption is not the Pod's fault. */}}
{{- define "springbok.failurePolicy" -}}
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
    - action: Ignore
      onExitCodes: {operator: In, values: [143]}
    - action: FailJob
      onExitCodes: {operator: In, values: [2]}
{{- end }}
