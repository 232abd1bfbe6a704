{{- if .Values.run.enabled }}
{{- $name := include "springbok.name" . }}
{{- $labels := include "springbok.labels" (dict "root" . "role" "learner") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-learners
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # The learners must meet before they are ready.
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: actors, port: 8000}
    - {name: metrics, port: 9090}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-learner
  labels: {{- $labels | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ .Values.learners.count }}
  parallelism: {{ .Values.learners.count }}
  backoffLimit: {{ mul 20 .Values.learners.count }}
  {{- include "springbok.failurePolicy" . | nindent 2 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "springbok.pod" (dict "root" . "place" .Values.learners) | nindent 6 }}
      subdomain: {{ $name }}-learners
      restartPolicy: Never
      terminationGracePeriodSeconds: {{ .Values.learners.graceSeconds }}
      containers:
        - name: learner
          {{- include "springbok.container" (dict "root" . "image" .Values.learners.image) | nindent 10 }}
          env:
            - name: LEARNER_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          args:
            - --job_name=learner
            - --task=$(LEARNER_INDEX)
            - --num_learners={{ .Values.learners.count }}
            - --rendezvous_address={{ include "springbok.firstLearner" . }}:29500
            - {{ printf "--sync_interface=%s" .Values.learners.interface | quote }}
            - --learner_address=0.0.0.0:8000
            - --http_address=0.0.0.0:9090
            - --key_file=/keys/key
            - --logdir=/runs/{{ $name }}
            {{- range .Values.run.flags }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          ports:
            - {name: actors, containerPort: 8000}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.learners.resources }}
          volumeMounts:
            - {name: key, mountPath: /keys, readOnly: true}
            - {name: runs, mountPath: /runs}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        {{- include "springbok.keyVolume" . | nindent 8 }}
        - name: runs
          persistentVolumeClaim:
            claimName: {{ .Values.storage.existingClaim | default (printf "%s-runs" $name) | quote }}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: {{ quote .Values.learners.sharedMemory }}}
{{- end }}
