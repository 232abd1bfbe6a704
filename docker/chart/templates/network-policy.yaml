{{- if and .Values.run.enabled .Values.run.networkPolicy }}
{{- $learners := include "springbok.labels" (dict "root" . "role" "learner") }}
# With --insecure the learners use NCCL, which no key protects, so only they may reach its ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "springbok.name" . }}-learners
spec:
  podSelector:
    matchLabels: {{- $learners | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- $learners | nindent 14 }}
    - from:
        - podSelector:
            matchLabels: {{- include "springbok.labels" (dict "root" . "role" "actor") | nindent 14 }}
      ports: [{port: 8000}]
    {{- with .Values.run.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: 9090}]
    {{- end }}
{{- end }}
