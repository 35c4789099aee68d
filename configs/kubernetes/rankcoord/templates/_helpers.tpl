{{/* Each coordinator's name in the cluster's DNS, with commas between them. */}}
{{- define "rankcoord.coordinators" -}}
{{- range $i := until (int .Values.coordd.replicas) -}}
{{ if $i }},{{ end }}coordd-{{ $i }}.coordd.{{ $.Release.Namespace }}.svc
{{- end -}}
{{- end }}

{{/* The security context of each container that runs rankcoord's own programs. */}}
{{- define "rankcoord.confined" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}
