{{/* The data of the ConfigMap that lists Go plugins. Empty if there are none but the router that is built in. */}}
{{- define "outrider.pluginData" -}}
{{- $data := dict }}
{{- $runsAny := false }}
{{- range $key := list "trafficRouterPlugins" "metricProviderPlugins" "stepPlugins" }}
{{- $plugins := get $.Values.controller $key }}
{{- /* Older releases of the Argo Rollouts chart nest the list, as text, under its own name. */}}
{{- if kindIs "map" $plugins }}{{ $plugins = get $plugins $key }}{{ end }}
{{- if kindIs "string" $plugins }}{{ $plugins = fromYamlArray $plugins }}{{ end }}
{{- range $plugins }}
{{- if not (and (kindIs "map" .) (regexMatch "^[a-zA-Z0-9-]+/[a-zA-Z0-9_.-]+$" (toString .name))) }}
{{- fail (printf "controller.%s: write a list whose entries have a name of the form OWNER/NAME and a location." $key) }}
{{- end }}
{{- if not (and (eq $key "trafficRouterPlugins") (eq .name "argoproj-labs/gatewayAPI")) }}{{ $runsAny = true }}{{ end }}
{{- end }}
{{- with $plugins }}{{ $_ := set $data $key (toYaml .) }}{{ end }}
{{- end }}
{{- if $runsAny }}{{ toYaml $data }}{{ end }}
{{- end }}
