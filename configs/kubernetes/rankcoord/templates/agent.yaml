# An agent on every node. Pods ask it through /run/rankcoord/agent.sock on the node.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coord-agent
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-read-nodes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}-read-nodes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Namespace }}-read-nodes
subjects:
  - kind: ServiceAccount
    name: coord-agent
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: coord-agent
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: coord-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coord-agent}
    spec:
      serviceAccountName: coord-agent
      automountServiceAccountToken: false # only the init container has the token
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      # The agent holds the master port on the node, whose address outlives any pod.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- with .Values.agent.runtimeClassName | default (ternary "nvidia" "" .Values.agent.gpuOperator) }}
      # The agent requests no GPU, so under another runtime it would be shown none.
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- if .Values.agent.gpuOperator }}
      # The agent keeps the driver open. To have such pods leave while it changes the driver
      # or MIG, the GPU Operator changes gpu.deploy.client, which before 26.7 it does not set.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: nvidia.com/gpu.present, operator: In, values: ["true"]}
                  - {key: nvidia.com/gpu.deploy.client, operator: In, values: ["true"]}
              - matchExpressions:
                  - {key: nvidia.com/gpu.present, operator: In, values: ["true"]}
                  - {key: nvidia.com/gpu.deploy.client, operator: DoesNotExist}
      {{- end }}
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: {{ toJson .Values.agent.tolerations }}
      securityContext:
        runAsUser: 0 # who owns the folders that the kubelet makes on the node
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # A pod is not told its node's labels. Restart the pod after changing them.
        - name: labels
          image: {{ .Values.image | quote }}
          command:
            - bash
            - -c
            - |
              set -euo pipefail
              printf 'Authorization: Bearer %s\n' "$(< /kubernetes/token)" |
                curl --fail --silent --show-error --max-time 30 --noproxy '*' --header @- \
                  --cacert /kubernetes/ca.crt "https://kubernetes.default.svc/api/v1/nodes/$NODE_NAME" |
                jq '.metadata.labels // {}' > /labels/labels.json
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: {{ include "rankcoord.confined" . }}
          volumeMounts:
            - {name: kubernetes, mountPath: /kubernetes, readOnly: true}
            - {name: labels, mountPath: /labels}
      containers:
        - name: agent
          image: {{ .Values.image | quote }}
          command:
            - coord-agent
            - --coordinator={{ include "rankcoord.coordinators" . }}
            - --name=$(NODE_NAME)
            - --advertise=$(NODE_IP)
            - --labels-file=/labels/labels.json
            - --socket=/run/rankcoord/agent.sock
            - --data-dir=/var/lib/rankcoord/agent
            - --secret-file=/etc/rankcoord/secret
            - --log-format=json
          args: {{ toJson .Values.agent.args }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            # NVIDIA's runtime then shows the agent every GPU, and takes none from the scheduler.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 7480, path: /healthz}
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 7480, path: /readyz}
            periodSeconds: 5
          resources: {{ toJson .Values.agent.resources }}
          securityContext: {{ include "rankcoord.confined" . }}
          volumeMounts:
            - {name: labels, mountPath: /labels, readOnly: true}
            - {name: secret, mountPath: /etc/rankcoord, readOnly: true}
            - {name: socket, mountPath: /run/rankcoord}
            - {name: state, mountPath: /var/lib/rankcoord/agent}
      volumes:
        - name: labels
          emptyDir: {}
        - name: secret
          secret:
            secretName: {{ .Values.secretName | quote }}
        - name: socket
          hostPath: {path: /run/rankcoord, type: DirectoryOrCreate}
        # On the node, so that a new pod answers from the plans that the old one held.
        - name: state
          hostPath: {path: /var/lib/rankcoord/agent, type: DirectoryOrCreate}
        - name: kubernetes
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
