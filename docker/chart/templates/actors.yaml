{{- if .Values.run.enabled }}
{{- $labels := include "springbok.labels" (dict "root" . "role" "actor") }}
# Without `completions`, no Pod is replaced once one has heard that the run is done.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "springbok.name" . }}-actor
  labels: {{- $labels | nindent 4 }}
spec:
  parallelism: {{ .Values.actors.count }}
  backoffLimit: {{ mul 10 .Values.actors.count }}
  {{- include "springbok.failurePolicy" . | nindent 2 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "springbok.pod" (dict "root" . "place" .Values.actors) | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: actor
          {{- include "springbok.container" (dict "root" .) | nindent 10 }}
          args:
            - --job_name=actor
            - --learner_address={{ include "springbok.firstLearner" . }}:8000
            - --key_file=/keys/key
            {{- range .Values.run.flags }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          resources: {{ toJson .Values.actors.resources }}
          volumeMounts:
            - {name: key, mountPath: /keys, readOnly: true}
            {{- range .Values.actors.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- include "springbok.keyVolume" . | nindent 8 }}
        {{- range .Values.actors.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
