{{- $name := include "springbok.name" . }}
{{- if and .Values.run.enabled (not .Values.run.keySecret) }}
{{- /* Any 40 letters and digits are a secret key in Z85. An upgrade keeps the key that is in use. */}}
{{- $fresh := printf "springbok-key-1\n%s\n%s\n" (randAlphaNum 40) (randAlphaNum 40) | b64enc }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-key
data:
  key: {{ dig "data" "key" $fresh (lookup "v1" "Secret" .Release.Namespace (printf "%s-key" $name)) }}
{{- end }}
{{- with .Values.image.credentials }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/dockerconfigjson
metadata:
  name: {{ $name }}-registry
data:
  {{- $auth := printf "%v:%v" .username .password | b64enc }}
  .dockerconfigjson: {{ dict "auths" (dict .registry (dict "auth" $auth)) | toJson | b64enc }}
{{- end }}
