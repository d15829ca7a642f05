{{- with $mode := include "outrider.webhook" . }}
{{- $name := printf "%s-webhook" (include "outrider.fullname" $) }}
{{- $namespace := include "outrider.namespace" $ }}
{{- $injection := ternary (dict "cert-manager.io/inject-ca-from" (printf "%s/%s" $namespace $name)) dict (eq $mode "cert-manager") }}
apiVersion: v1
kind: Service
{{ include "outrider.metadata" (dict "root" $ "name" $name "component" "webhook") }}
spec:
  selector:
    {{- include "outrider.selector" (dict "root" $ "component" $.Values.controller.component) | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "outrider.metadata" (dict "root" $ "name" (printf "%s-webhook" (include "outrider.clusterName" $)) "clusterScoped" true
  "component" "webhook" "annotations" $injection) }}
webhooks:
  - name: validate.outrider.argoproj.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ quote $namespace }}
        path: /validate
        port: 443
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [rollouts, analysisruns, experiments, analysistemplates{{ if $.Values.clusterInstall }}, clusteranalysistemplates{{ end }}]
        scope: {{ ternary "*" "Namespaced" $.Values.clusterInstall | quote }}
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        operations: [DELETE]
        resources: [rollouts]
        scope: Namespaced
    objectSelector:
      matchExpressions:
        - key: argo-rollouts.argoproj.io/controller-instance-id
          {{- with include "outrider.instanceId" $ }}
          operator: In
          values: [{{ quote . }}]
          {{- else }}
          operator: DoesNotExist
          {{- end }}
    {{- if not $.Values.clusterInstall }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote $namespace }}
    {{- else if $.Values.webhook.namespaceSelector }}
    namespaceSelector:
      {{- toYaml $.Values.webhook.namespaceSelector | nindent 6 }}
    {{- end }}
{{- end }}
