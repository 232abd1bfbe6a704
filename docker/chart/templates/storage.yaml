{{- if and .Values.run.enabled (not .Values.storage.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "springbok.name" . }}-runs
  annotations: {helm.sh/resource-policy: keep}
spec:
  # Only the first learner writes, but all have the same mounts.
  accessModes: [{{ gt (int .Values.learners.count) 1 | ternary "ReadWriteMany" "ReadWriteOnce" }}]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.storage.size }}}
{{- end }}
