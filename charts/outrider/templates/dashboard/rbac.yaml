{{- define "outrider.dashboardAccount" -}}
{{- $account := .Values.dashboard.serviceAccount -}}
{{ $account.name | default (ternary (printf "%s-dashboard" (include "outrider.fullname" .)) "default" $account.create) }}
{{- end }}
{{- /* With logins, people bring their own rights. The dashboard only finds the namespaces to ask about. */}}
{{- define "outrider.dashboardLoginRules" -}}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list]
{{- if eq .login "proxy" }}
- apiGroups: [""]
  resources: [users]
  verbs: [impersonate]
  {{- with .proxy.users }}
  resourceNames: {{ toJson . }}
  {{- end }}
{{- with .proxy.groups }}
- apiGroups: [""]
  resources: [groups]
  verbs: [impersonate]
  resourceNames: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}
{{- define "outrider.dashboardRules" -}}
- apiGroups: [argoproj.io]
  resources: [rollouts, analysisruns, experiments]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets, deployments]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods, podtemplates, events]
  verbs: [get, list, watch]
{{- if .Values.dashboard.podLogs }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
{{- if not .Values.dashboard.readonly }}
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [update, patch]
- apiGroups: [argoproj.io]
  resources: [rollouts/status]
  verbs: [patch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [update, patch]
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [update, patch]
{{- end }}
{{- end }}
{{- with .Values.dashboard }}
{{- if .enabled }}
{{- $account := include "outrider.dashboardAccount" $ }}
{{- if .serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "outrider.metadata" (dict "root" $ "name" $account "component" .component "annotations" .serviceAccount.annotations) }}
{{- end }}
{{- $shared := eq .login "shared" }}
{{- if ternary .createClusterRole $shared $.Values.clusterInstall }}
{{- $rules := ternary (include "outrider.dashboardRules" $) (include "outrider.dashboardLoginRules" .) $shared }}
---
{{ include "outrider.grant" (dict "root" $ "account" $account "name" (printf "%s-dashboard" (include "outrider.fullname" $))
  "component" .component "clusterScoped" $.Values.clusterInstall "rules" $rules) }}
{{- end }}
{{- end }}
{{- end }}
