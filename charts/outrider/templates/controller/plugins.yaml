{{- $configMap := dict "root" . "kind" "ConfigMap" "name" "argo-rollouts-config" }}
{{- $data := include "outrider.pluginData" . }}
{{- if and $data .Values.controller.createConfigmap (not (include "outrider.foreign" $configMap)) }}
apiVersion: v1
kind: ConfigMap
{{ include "outrider.metadata" $configMap }}
data:
  {{- $data | nindent 2 }}
{{- end }}
