{{- with .Values.job }}
{{- $pods := add (.spec.nodes | default .spec.max_nodes) (.spec.spares | default 0) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .spec.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
data:
  job.yaml: {{ toYaml .spec | quote }}
---
# Submitting takes the secret, so it has a pod of its own.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ printf "%s-submit" .spec.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      containers:
        - name: submit
          image: {{ $.Values.image | quote }}
          command:
            - coordctl
            - submit
            - /job/job.yaml
            - --coordinator={{ include "rankcoord.coordinators" $ }}
            - --secret-file=/etc/rankcoord/secret
          securityContext: {{ include "rankcoord.confined" $ }}
          volumeMounts:
            - {name: job, mountPath: /job, readOnly: true}
            - {name: secret, mountPath: /etc/rankcoord, readOnly: true}
      volumes:
        - name: job
          configMap:
            name: {{ .spec.name | quote }}
        - name: secret
          secret:
            secretName: {{ $.Values.secretName | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ printf "%s-workers" .spec.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  # With no number of completions, no pod is replaced once one has succeeded, which means that the job has.
  parallelism: {{ $pods }}
  # A node's ranks have one supervisor at a time, so the old pod must be gone first.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      labels:
        rankcoord/job: {{ .spec.name | quote }}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 45 # coordctl gives the workers 30 s
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      hostNetwork: true # MASTER_ADDR is the address of rank 0's node
      dnsPolicy: ClusterFirstWithHostNet
      # Kubernetes places the pods and rankcoord the ranks, so both select by the same labels.
      nodeSelector: {{ toJson .spec.select.labels }}
      tolerations: {{ toJson $.Values.agent.tolerations }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  rankcoord/job: {{ .spec.name | quote }}
      containers:
        - name: workers
          image: {{ .image | default $.Values.image | quote }}
          # With no shell before it, coordctl is the process that gets SIGTERM, and passes it on.
          command: [coordctl, work, {{ printf "--job=%s" .spec.name | quote }}, --agent=/run/rankcoord/agent.sock]
          args: {{ toJson .command }}
          env: {{ toJson (.env | default list) }}
          resources: {{ toJson (.resources | default dict) }}
          volumeMounts:
            - {name: socket, mountPath: /run/rankcoord, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
            {{- range .volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # The folder, not the socket, which the agent makes anew at each start.
        - name: socket
          hostPath: {path: /run/rankcoord, type: Directory}
        # For NCCL and data loaders, which a container's 64 MB would crash.
        - name: shm
          emptyDir: {medium: Memory}
        {{- range .volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
