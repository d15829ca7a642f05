{{- /* Helm 4 applies on the server, where a CRD that it took over still belongs to its earlier managers too. Changing that
CRD would fail on a conflict after the other objects had been upgraded, so fail first. Only an object that Helm has applied
before is looked at: the take-over itself needs --force-conflicts, which a template cannot see. */}}
{{- if and .Values.installCRDs .Release.IsUpgrade (semverCompare ">=4.0.0-0" .Capabilities.HelmVersion.Version) }}
{{- $commands := list }}
{{- range list "rollouts" "analysisruns" "analysistemplates" "clusteranalysistemplates" "experiments" }}
{{- $name := printf "%s.argoproj.io" . }}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $applied := false }}
{{- $patch := list }}
{{- range $index, $entry := dig "metadata" "managedFields" list $live }}
{{- $path := printf "/metadata/managedFields/%d" $index }}
{{- if and (eq $entry.manager "helm") (eq $entry.operation "Apply") }}
{{- $applied = true }}
{{- else if hasKey (dig "fieldsV1" "f:spec" dict $entry) "f:versions" }}
{{- /* The last entry goes first, so that the others keep their index. */}}
{{- $patch = concat (list (dict "op" "test" "path" (print $path "/manager") "value" $entry.manager) (dict "op" "remove" "path" $path)) $patch }}
{{- end }}
{{- end }}
{{- if and $applied $patch }}
{{- $wanted := include (printf "%s/crds/%s.yaml" $.Template.BasePath $name) $ | fromYaml }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $changes := ne (toJson $wanted.spec.versions) (toJson $live.spec.versions) }}
{{- range $key, $value := $wanted.metadata.annotations }}
{{- if and (hasKey $annotations $key) (ne (get $annotations $key) $value) }}{{ $changes = true }}{{ end }}
{{- end }}
{{- if $changes }}
{{- $commands = append $commands (printf "kubectl patch crd %s --type=json -p '%s'" $name (toJson $patch)) }}
{{- end }}
{{- end }}
{{- end }}
{{- with $commands }}
{{- fail (printf "this upgrade changes CRDs that also have another field manager, so it would stop half-way. Nothing was changed. Leave them to Helm alone with these commands, which change no schema, and upgrade again:\n%s" (join "\n" .)) }}
{{- end }}
{{- end }}
